/** Takes one line of progress, meant for a person. It never holds a secret. */
export type Report = (line: string) => void;

export const silent: Report = () => undefined;
