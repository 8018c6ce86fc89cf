"""Close-ups of a rendered item, as the stage `classify` gets them."""

import numpy as np

from pickcell_train.rendering import scenes


def close_ups(item, seed, sensor_px=(640, 512)):
    rng = np.random.default_rng(seed)
    room, photos = scenes.random_room(rng), []
    for camera in scenes.random_cameras(rng, *sensor_px).values():
        outline = camera.project(item.points)
        window = camera.cropped(
            *(outline.min(axis=0) - 5).astype(int), *(np.ptp(outline, axis=0) + 10).astype(int).tolist()
        )
        photos.append(scenes.photograph(rng, room, [item], window, 1)[0])
    return photos
