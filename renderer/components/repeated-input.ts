// The first click of a double click can remove a row or open a dialog, and the second then lands on another control.
const CONTROL_SELECTOR = 'button, label, input[type="checkbox"]';

function suppressControlEvent(event: UIEvent): void {
  const control = event.target instanceof Element ? event.target.closest(CONTROL_SELECTOR) : null;
  if (!control || control.hasAttribute('data-repeatable')) return;
  event.preventDefault();
  event.stopPropagation();
}

/** Makes a double click, or a held Enter key, act once. A control with `data-repeatable` takes each repeat. */
export function ignoreRepeatedInput(): void {
  addEventListener('click', (event) => event.detail > 1 && suppressControlEvent(event), { capture: true });
  addEventListener('keydown', (event) => event.repeat && event.key === 'Enter' && suppressControlEvent(event), {
    capture: true,
  });
}
