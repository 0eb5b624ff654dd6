export { BadMessageError, TargetDownError } from './policy/errors';
