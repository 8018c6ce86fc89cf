"""Translates the lens files of OpenCV, Kalibr and older ROS into the keys of a ROS camera_info file."""

import codecs
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pydantic import ConfigDict

from pickcell.config.yaml_files import Name, Section, parse_yaml, read_small, validated
from pickcell.core.errors import ConfigError

Keys = dict[str, Any]
_SPELLINGS = {
    "image_width": "imagewidth width",
    "image_height": "imageheight height",
    "image_size": "imagesize cameraresolution resolution",
    "camera_matrix": "cameramatrix intrinsicmatrix k mtx",
    "distortion_coefficients": "distortioncoefficients distortioncoeffs distcoeffs distcoeff distortion dist d",
    "distortion_model": "distortionmodel cameramodel",
}
"""OpenCV's samples and the scripts made from them differ in their keys. The usual one is first."""
_OST_KEYS = ("width", "height", "camera matrix", "distortion", "rectification", "projection")


class _KalibrCamera(Section):
    model_config = ConfigDict(extra="ignore")
    camera_model: Name
    intrinsics: list[float]
    distortion_model: Name
    distortion_coeffs: list[float]
    resolution: tuple[int, int]
    rostopic: str = ""


def read_lenses(path: Path) -> dict[str, Keys]:
    """Each lens in the file by its name there. `camera_name` may name it further, as a ROS topic does."""
    data = read_small(path)
    is_utf_16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf_16 else "utf-8-sig", "replace")
    if any(line.strip().lower() == "[image]" for line in text.splitlines()):
        return {name: _as_camera_info(keys) for name, keys in _ost_sections(text, path).items()}
    content = _opencv_xml(text, path) if text.lstrip().startswith("<") else _yaml(text, path)
    if not isinstance(content, dict):
        raise ConfigError(f"{path}: not a lens file of ROS, OpenCV or Kalibr")
    kalibr_chain = {name: keys for name, keys in content.items() if re.fullmatch(r"cam\d+", name.lower())}
    if kalibr_chain:
        return {name: _kalibr(keys, path) for name, keys in kalibr_chain.items()}
    return {"": _as_camera_info(content)}


def _yaml(text: str, path: Path) -> object:
    """OpenCV starts a file with `%YAML:1.0`, which is not YAML."""
    return parse_yaml(text.replace("%YAML:", "#YAML:", 1).encode(), path)


def _opencv_xml(text: str, path: Path) -> Keys:
    def value(element: ElementTree.Element) -> object:
        words = element.findtext("data", element.text or "").replace('"', " ").split()
        return words[0] if len(words) == 1 else words

    try:
        return {element.tag: value(element) for element in ElementTree.fromstring(text.lstrip())}
    except ElementTree.ParseError as error:
        raise ConfigError(f"{path}: {error}") from None


def _ost_sections(text: str, path: Path) -> dict[str, Keys]:
    """An `[image]` section gives the size for the camera's section after it. Numbers follow their key's line."""
    sections: dict[str, Keys] = {}
    keys: Keys = {}
    numbers: list[str] = []
    for line_number, line in enumerate(text.splitlines(), 1):
        uncommented, _, _ = line.partition("#")
        words = uncommented.split()
        heading = " ".join(words).lower()
        if heading == "[image]":
            keys = {}
        elif heading.startswith("[") and heading != "[externals]":
            name = heading.strip("[]")
            if name in sections:
                raise ConfigError(f"{path}: line {line_number}: {heading} is given twice")
            sections[name] = keys
        elif heading in _OST_KEYS:
            numbers = []
            keys[heading] = numbers
        else:
            numbers += words
    for keys in sections.values():
        keys |= {side: " ".join(keys[side]) for side in ("width", "height") if isinstance(keys.get(side), list)}
    if not sections:
        raise ConfigError(f"{path}: the camera's section is missing after [image]")
    return sections


def _kalibr(keys: object, path: Path) -> Keys:
    camera = validated(keys, _KalibrCamera, path)
    if camera.camera_model != "pinhole" or len(camera.intrinsics) != 4:
        raise ConfigError(f"{path}: camera_model must be pinhole with 4 intrinsics: use pinhole-radtan or pinhole-equi")
    fx, fy, cx, cy = camera.intrinsics
    width, height = camera.resolution
    return {
        "camera_name": camera.rostopic,
        "image_width": width,
        "image_height": height,
        "camera_matrix": [fx, 0, cx, 0, fy, cy, 0, 0, 1],
        "distortion_model": camera.distortion_model,
        "distortion_coefficients": camera.distortion_coeffs,
    }


def _as_camera_info(content: Keys) -> Keys:
    given = {re.sub(r"[_ -]", "", key.lower()): value for key, value in content.items()}
    keys = {key.lower(): value for key, value in content.items()}
    for key, spellings in _SPELLINGS.items():
        if found := [given[spelling] for spelling in spellings.split() if spelling in given]:
            keys[key] = found[0]
    size = keys.get("image_size")
    if isinstance(size, list) and len(size) == 2:
        width, height = size
        keys = {"image_width": width, "image_height": height} | keys
    if "fisheyemodel" in given:
        keys.setdefault("distortion_model", "plumb_bob" if given["fisheyemodel"] in ("0", "false") else "equidistant")
    return keys
