/**
 * Makes a double click on a button, or a held Enter, count as one press.
 *
 * A button cannot see to this by itself. After a quick answer, the second click lands on whatever has
 * taken its place: Resume after Pause, the button that confirms a dialog, or a link behind the dialog.
 * So the page drops every further click of a run that began on a button, wherever it lands.
 */
export function ignoreRepeatedPresses(): void {
  let beganOnButton = false;

  // `detail` counts the clicks of a run, by the double-click time that the user has set.
  function onMouse(event: MouseEvent): void {
    if (event.detail <= 1) beganOnButton = isWithin(event, 'button, .button');
    else if (beganOnButton) drop(event);
  }

  function onKey(event: KeyboardEvent): void {
    // Enter in a field submits its form. In the code editor it only adds lines.
    if (event.repeat && event.key === 'Enter' && isWithin(event, 'button, a, input, select'))
      drop(event);
  }

  addEventListener('mousedown', onMouse, { capture: true });
  addEventListener('click', onMouse, { capture: true });
  addEventListener('keydown', onKey, { capture: true });
}

function isWithin({ target }: Event, selector: string): boolean {
  return target instanceof Element && target.closest(selector) !== null;
}

function drop(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}
