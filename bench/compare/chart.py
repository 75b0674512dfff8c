"""Draws each proxy's CPU time per request as bars."""

from html import escape

WIDTH, LABELS, BAR, GAP, MARGIN = 720, 110, 18, 30, 16
# A longer bar is cut off, so that the others can be told apart.
MAX_RATIO = 3.0


def draw(ratios: dict[str, dict[str, float]]) -> str:
    """`ratios` has each workload's title, and under it each proxy's ratio to the cheapest peer."""
    scale = (WIDTH - LABELS - 70) / MAX_RATIO
    shapes = [f'<text x="{MARGIN}" y="24">CPU time per request; the cheapest peer is 1. Shorter is better.</text>']
    y = 30
    for title, bars in ratios.items():
        y += GAP
        shapes.append(f'<text x="{MARGIN}" y="{y - 7}" font-weight="bold">{escape(title)}</text>')
        for name, ratio in bars.items():
            length, colour = min(ratio, MAX_RATIO) * scale, "#1f6feb" if name == "portico" else "#afb8c1"
            shapes += [
                f'<text x="{LABELS - 8}" y="{y + 12}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{LABELS}" y="{y}" width="{length:.0f}" height="{BAR - 3}" fill="{colour}"/>',
                f'<text x="{LABELS + length + 6:.0f}" y="{y + 12}">{ratio:.2f}</text>',
            ]
            if ratio > MAX_RATIO:
                shapes.append(f'<text x="{LABELS + length - 6:.0f}" y="{y + 12}" text-anchor="end">cut off</text>')
            y += BAR
    style = 'font-family="sans-serif" font-size="13"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + MARGIN}" {style}>'
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
