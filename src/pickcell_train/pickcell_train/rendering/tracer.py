"""Path-traces bodies with Mitsuba 3.

Each surface is traced in its mean colour at one path a pixel. The light on it is then smoothed,
and its texture put back.
"""

from dataclasses import dataclass

import cv2
import drjit as dr
import mitsuba as mi
import numpy as np
import scipy

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell_train.rendering.meshes import Body, Surface

mi.set_variant("llvm_ad_rgb")
LINEAR = ((np.arange(256) / 255) ** 2.2 + 0.004).astype(np.float32)
"""The reflectance of each byte of a texture."""
_FIREFLY = 12
"""A path brighter than this many times the mean is cut down."""
_MAX_GLOSSY_ROUGHNESS = 0.3
"""The light on a smoother surface is blurred less."""


@dataclass(frozen=True)
class Light:
    panorama: Array
    """Radiance by latitude and longitude, with z up."""
    key: Array
    """The direction of the brightest lamp."""
    softness_px: float
    """How far the traced light is smoothed."""


class Tracer:
    def __init__(self, bodies: list[Body], light: Light) -> None:
        self._light = light
        self._surfaces = [surface for body in bodies for surface in body.surfaces]
        self._owners = np.array([-1] + [number for number, body in enumerate(bodies) for _ in body.surfaces])
        counts = [len(surface.triangles) for surface in self._surfaces]
        self._surface_of = np.repeat(np.arange(len(counts), dtype=np.int32) + 1, counts)
        self._colours = np.array([LINEAR[surface.texture[::4, ::4]].mean(axis=(0, 1)) for surface in self._surfaces])
        z_up = mi.ScalarTransform4f().rotate([1, 0, 0], 90)
        sky = {"type": "envmap", "bitmap": mi.Bitmap(light.panorama.astype(np.float32)), "to_world": z_up}
        self._scene = mi.load_dict({"type": "scene", "sky": sky, "mesh": self._mesh()}, parallel=False)
        self._integrator = mi.load_dict({"type": "path", "max_depth": 3})

    def _mesh(self) -> "mi.Mesh":
        """All surfaces are one mesh, so that every scene runs the same compiled kernel."""
        starts = np.cumsum([0] + [len(surface.vertices) for surface in self._surfaces])
        triangles = np.concatenate([one.triangles + start for one, start in zip(self._surfaces, starts, strict=False)])
        materials = {
            "base_color": self._colours,
            "roughness": np.array([[surface.roughness] for surface in self._surfaces]),
            "metallic": np.array([[surface.metallic] for surface in self._surfaces]),
        }
        inputs = {name: {"type": "mesh_attribute", "name": f"face_{name}"} for name in materials}
        properties = mi.Properties()
        properties["bsdf"] = mi.load_dict({"type": "twosided", "bsdf": {"type": "principled", **inputs}})
        mesh = mi.Mesh("bodies", int(starts[-1]), len(triangles), properties, has_vertex_texcoords=True)
        for name, values in materials.items():
            mesh.add_attribute(f"face_{name}", values.shape[1], values[self._surface_of - 1].ravel().tolist())
        buffers = mi.traverse(mesh)
        buffers["vertex_positions"] = np.concatenate([one.vertices for one in self._surfaces], None, dtype=np.float32)
        buffers["vertex_texcoords"] = np.concatenate([one.uv for one in self._surfaces], None, dtype=np.float32)
        buffers["faces"] = triangles.astype(np.uint32).ravel()
        buffers.update()
        return mesh

    def __call__(self, camera: Camera, seed: int) -> tuple[Array, Array]:
        """The linear image, and for each pixel the index of the body that it shows, or -1."""
        radiance, uv, shade, numbers = self._trace(camera, seed)
        np.minimum(radiance, _FIREFLY * radiance.mean(), out=radiance)
        image = np.zeros_like(radiance)
        for index, part in enumerate(scipy.ndimage.find_objects(numbers)):
            if part:
                shown = (numbers[part] == index + 1).astype(np.float32)
                surface = self._surfaces[index]
                light = self._smoothed(radiance[part], shade[part], shown, surface) / self._colours[index]
                texels = uv[part] * np.array(surface.texture.shape[1::-1], np.float32) - 0.5
                texture = cv2.remap(surface.texture, texels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
                image[part] += light * cv2.LUT(texture, LINEAR)
        return image, self._owners[numbers]

    def _smoothed(self, radiance: Array, shade: Array, shown: Array, surface: Surface) -> Array:
        """Folds and round edges stay sharp, because `shade` is taken out before the blur and put back after it."""
        sigma = self._light.softness_px
        if surface.roughness < _MAX_GLOSSY_ROUGHNESS:
            sigma *= 0.6
        shade = shade * shown
        total = cv2.GaussianBlur(radiance * shown[..., None], (0, 0), sigma)
        return total * (shade / (cv2.GaussianBlur(shade, (0, 0), sigma) + 1e-9))[..., None]

    def _trace(self, camera: Camera, seed: int) -> tuple[Array, Array, Array, Array]:
        """For each pixel: radiance, texture coordinates, a rough shading, and its surface's number from 1."""
        shape = (camera.height, camera.width)
        count = camera.height * camera.width
        place = dr.arange(mi.UInt32, count)
        pixel = mi.Vector3f(mi.Float(place % camera.width), mi.Float(place // camera.width), 1)
        to_ray = mi.Matrix3f((camera.table_from_camera @ np.linalg.inv(camera.matrix)).tolist())
        eye = mi.Point3f(camera.position.tolist())
        key = mi.Vector3f(self._light.key.tolist())
        dr.make_opaque(to_ray, eye, key)
        ray = mi.Ray3f(eye, dr.normalize(to_ray @ pixel))
        sampler = mi.load_dict({"type": "independent"})
        sampler.seed(seed, count)
        radiance = self._integrator.sample(self._scene, sampler, mi.RayDifferential3f(ray))[0]
        hit = self._scene.ray_intersect(ray)
        normal = dr.mulsign(hit.n, -dr.dot(hit.n, ray.d))
        shade = 0.4 + 0.15 * normal.z + 0.6 * dr.maximum(dr.dot(normal, key), 0)
        number = dr.gather(mi.Int32, mi.Int32(self._surface_of), hit.prim_index, hit.is_valid())
        uv = hit.uv
        dr.eval(radiance, uv, shade, number)
        colours, texels = (cv2.merge([np.array(part).reshape(shape) for part in whole]) for whole in (radiance, uv))
        return np.nan_to_num(colours), texels, np.array(shade).reshape(shape), np.array(number).reshape(shape)
