"""A figure that needs no pyplot."""

import io

from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """Notebooks learn to show figures only once pyplot is in use, so this one shows itself."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()
