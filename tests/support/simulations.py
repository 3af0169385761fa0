"""What the tests of simulations share."""

import io
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

from support.client import Reply


def frames_of(reply: Reply) -> list[Any]:
    """A film's frames, as RGB."""
    film = Image.open(io.BytesIO(reply.ok().body))
    return [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(film)]
