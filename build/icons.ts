// Renders the committed PNG icons from picket.svg. Needs rsvg-convert.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { getPackagePath } from '../electron/instance/paths.ts';

const logo = readFileSync(getPackagePath('resources', 'icons', 'picket.svg'), 'utf8');

function tintLogo(topColor: string, bottomColor: string): string {
  return logo.replace('#1f9d85', topColor).replace('#11665c', bottomColor);
}

function addBadge(svg: string, badge: string): string {
  return svg.replace('</svg>', `${badge}</svg>`);
}

// States differ in shape as well as colour.
const TRAY_ICONS = {
  calm: logo,
  off: tintLogo('#8b9499', '#626b70'),
  alert: addBadge(
    tintLogo('#e5534b', '#b3261e'),
    '<circle cx="46" cy="46" r="17" fill="#fff" stroke="#b3261e" stroke-width="2"/><path d="M46 36v11m0 8v1" stroke="#b3261e" stroke-width="6" stroke-linecap="round"/>',
  ),
  warning: addBadge(
    logo,
    '<path d="M45 29l17 32H28z" fill="#ffc53d" stroke="#5c3d00" stroke-width="3" stroke-linejoin="round"/>',
  ),
};

function renderPng(svg: string, size: number, name: string): void {
  execFileSync('rsvg-convert', ['--width', String(size), '--output', getPackagePath('resources', 'icons', name)], {
    input: svg,
  });
}

renderPng(logo, 256, 'picket.png');
renderPng(logo, 64, 'notification.png');
for (const [state, svg] of Object.entries(TRAY_ICONS)) {
  renderPng(svg, 18, `tray-${state}.png`);
  renderPng(svg, 36, `tray-${state}@2x.png`);
}
