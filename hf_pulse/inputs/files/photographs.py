"""The real photographs that scikit-image bundles, for the demo and for `pulse_needles`."""

from pathlib import Path

from ...extras import require

_FILES = {
    "an astronaut": "astronaut.png",
    "a cup of coffee": "coffee.png",
    "a motorcycle": "motorcycle_left.png",
    "a cat": "chelsea.png",
    "a rocket on a launch pad": "rocket.jpg",
    "a camera on a tripod": "camera.png",
    "old coins": "coins.png",
}


def photographs() -> dict[str, str]:
    """Returns each photograph's path, by what it shows."""
    folder = Path(require("skimage", "demo").__path__[0], "data")
    return {subject: str(folder / name) for subject, name in _FILES.items()}
