"""The look of every chart. Hues are Okabe and Ito's, which colour-blind readers tell apart."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np

INK = "#1f2933"
"""What really happened: prices and outcomes."""
BASELINE = "#7b8794"
"""Naive baselines, buy-and-hold and reference lines."""
FORECAST = "#00795a"
"""The forecast under discussion."""
SERIES = (FORECAST, "#b0568b", "#5b4b9a", "#8c6d31", "#44aa99", "#882255", "#999933")
"""Models or rules side by side. Blue, yellow and orange are kept for regimes."""
CALM, NORMAL, STRESS = "#3d8fc7", "#e6c45c", "#d55e00"
HEAT = ((0.0, "#f3f6f5"), (1.0, FORECAST))
"""A colour scale for matrices."""

_GRID = "#e8ebee"
_FONT = 'system-ui, -apple-system, "Segoe UI", Roboto, "Liberation Sans", sans-serif'
_AXIS = {"automargin": True, "gridcolor": _GRID, "zeroline": False, "title": {"standoff": 8}}
_TEMPLATE = {
    "layout": {
        "font": {"family": _FONT, "size": 12, "color": "#52606d"},
        "colorway": SERIES,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 8, "r": 8, "t": 30, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "hoverlabel": {
            "bgcolor": "white",
            "bordercolor": _GRID,
            "font": {"color": INK},
            "namelength": -1,
        },
        "hovermode": "x unified",
        "xaxis": {**_AXIS, "showgrid": False, "showline": True, "linecolor": "#cbd2d9"},
        "yaxis": _AXIS,
    }
}


def layout(height: int = 340, **settings: Any) -> dict[str, Any]:
    """Return a Plotly layout in the house style. A chart's title belongs in the page's `Chart`."""
    return {"template": _TEMPLATE, "height": height, **settings}


def new_figure(height: int = 340, **settings: Any) -> Any:
    """Return an empty Plotly figure in the house style."""
    import plotly.graph_objects as go

    return go.Figure(layout=layout(height, **settings))


def label(text: object) -> str:
    """Return text that Plotly shows as it is, rather than as markup, a template or TeX."""
    whole = str(text).encode(errors="replace").decode()  # a file's name may hold stray bytes
    return html.escape(whole, quote=False).replace("%{", "&#37;{").replace("$", "&#36;")


def regime_colours(names: Sequence[str]) -> dict[str, str]:
    """Return a colour for each regime, given calmest first."""
    anchors = np.array([_channels(colour) for colour in (CALM, NORMAL, STRESS)])
    places = np.linspace(0, 2, len(names))
    channels = np.array([np.interp(places, range(3), channel) for channel in anchors.T])
    codes = [f"#{bytes(rgb).hex()}" for rgb in channels.T.round().astype(int).tolist()]
    return dict(zip(names, codes, strict=True))


def translucent(colour: str, opacity: float) -> str:
    """Return a hexadecimal colour as a see-through fill."""
    red, green, blue = _channels(colour)
    return f"rgba({red},{green},{blue},{opacity})"


def _channels(colour: str) -> list[int]:
    return list(bytes.fromhex(colour.removeprefix("#")))
