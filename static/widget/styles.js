export const CSS_TEXT = `
:host { all: initial !important; display: block !important; direction: inherit !important;
  color-scheme: var(--tagsite-scheme) !important; visibility: inherit !important; flex: auto !important }
* { box-sizing: border-box }
[hidden] { display: none !important }
fieldset {
  --accent: var(--tagsite-accent, light-dark(#0f766e, #5eead4));
  --text: var(--tagsite-text, light-dark(#1c2426, #e8eeee));
  --muted: var(--tagsite-muted, light-dark(#566366, #a0aeb0));
  --surface: var(--tagsite-surface, light-dark(#fff, #171d1f));
  --border: var(--tagsite-border, light-dark(#849194, #677578));
  --danger: var(--tagsite-danger, light-dark(#b91c1c, #fca5a5));
  --radius: var(--tagsite-radius, 10px);
  --tint: color-mix(in srgb, var(--accent) 11%, var(--surface));
  --size: 30px;
  margin: 0; padding: 0; border: 0; min-width: 0; color: var(--text); overflow-wrap: anywhere;
  font: 15px/1.3 var(--tagsite-font, system-ui, sans-serif) }
fieldset, fieldset > div { position: relative }
:disabled > * { opacity: .6 }
button, input { padding: 0; border: 0; min-height: var(--size); background: none;
  color: inherit; font: inherit }
button { border-radius: inherit; cursor: pointer; touch-action: manipulation }
button:focus-visible { outline: 2px solid var(--accent) }
p { margin: 0; color: var(--muted) }
small { color: var(--muted); font-size: 13px }
.field, .pills { display: flex; flex-wrap: wrap; align-content: start; gap: 6px }
.field, #options { padding: 6px; border: 1px solid var(--border); border-radius: var(--radius);
  background: var(--surface); overflow-y: auto }
.field { min-height: calc(2 * var(--size) + 20px); cursor: text; scrollbar-width: none }
.plain .field { min-height: 0; padding-block: 4px }
.field:focus-within { outline: 2px solid var(--accent); outline-offset: -1px }
.field:has([aria-invalid=true]) { border-color: var(--danger); outline-color: var(--danger) }
input { flex: 1; width: 0; min-width: 7em; padding: 0 6px; outline: 0; font-size: 16px }
::placeholder { color: var(--muted) }
.chips { display: contents }
.chip, .pill { display: grid; grid-template-columns: 1fr auto; align-items: center;
  border-radius: calc(var(--radius) * .7); outline: 1px solid transparent;
  outline-offset: -1px }
.chip { padding-inline-start: 10px; background: var(--tint); color: var(--accent); font-weight: 500 }
.pill { background: var(--surface); outline: 1px dashed var(--border) }
.pill > :first-child { padding: 3px 0; padding-inline-start: 10px; text-align: start }
.pill small { grid-column: span 2; padding: 0 10px 6px }
.dismiss { width: var(--size); align-self: stretch; color: var(--muted) }
.dismiss::before { content: "×"; font-size: 18px; line-height: 1 }
.accept::before { content: "+"; display: inline-block; width: 1.1em; color: var(--accent) }
.accept[aria-pressed=true]::before { content: "✓" }
.dismiss[aria-pressed=true]::before { content: "↶" }
.pill:has(.accept[aria-pressed=true]) { background: var(--tint); outline: 1px solid var(--accent) }
.pill:has(.dismiss[aria-pressed=true]) bdi { color: var(--muted); text-decoration: line-through }
.unchosen { background: none; outline-style: dotted; color: var(--muted) }
.pills { min-height: var(--size) }
.pills[style*=height] { overflow: hidden }
.mute button { display: block; padding: 0 6px; color: var(--accent); font-size: 13px; text-align: start }
.mute [aria-disabled] { color: var(--muted); cursor: auto }
.panel { margin: 6px 0; padding: 2px 10px 10px; border: 1px solid var(--border);
  border-radius: var(--radius); background: var(--surface) }
.toolbar { display: flex; flex-wrap: wrap; align-items: center; margin: 4px 0; font-size: 13px;
  border-radius: var(--radius); container-type: inline-size }
@container (width < 31em) { .toolbar b { width: 100%; margin-top: 8px } }
.toolbar b { padding: 0 6px; color: var(--muted); font-weight: 600 }
.toolbar button { padding: 0 6px; color: var(--accent) }
.toolbar :nth-child(4) { margin-inline-start: auto }
.toolbar [aria-disabled=true] { color: var(--muted); pointer-events: none }
.toolbar [aria-disabled=true]:not(:focus) { visibility: hidden }
.toolbar [aria-pressed=true], [aria-selected=true] { background: var(--tint) }
#options { position: absolute; z-index: 10; width: min(100%, 26em); max-height: 16em;
  margin-top: 4px; box-shadow: 0 8px 24px #0003 }
[role=option] { display: flex; align-items: center; justify-content: space-between; gap: 1em;
  min-height: var(--size); padding: 0 8px; border-radius: 6px; cursor: pointer }
[aria-selected=true] { outline: 1px solid var(--accent) }
#error:not(:empty) { margin-top: 6px; color: var(--danger) }
.offscreen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%) }
@media (hover: hover) {
  .pill:hover, .toolbar button:hover, [role=option]:hover { background: var(--tint) }
  .dismiss:hover { color: var(--danger) }
}
@media (pointer: coarse) { fieldset { --size: 44px } }
`;
