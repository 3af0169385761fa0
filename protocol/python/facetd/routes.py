"""A method for each route. `make generate` writes this file from openapi.json: do not edit it."""

# fmt: off
# ruff: noqa
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar

from .results import Result

Array = Any  # an array, lists, a CUDA tensor, a stored array's record or id, a file's Path, or a Lazy job
Mesh = Any  # a stored mesh's record or id, whatever Client.upload takes, or a Lazy job
Object = Mapping[str, Any]
Outcome = TypeVar("Outcome")


class Jobs(Generic[Outcome]):
    def _job(self, route: str, format: str | None, arguments: Object) -> Outcome:
        raise NotImplementedError

    def broadphase(self, *, boxes: Array = None, ids: Array = None, groups: Array = None, masks: Array = None,
            margin: float | None = None, mesh: Mesh = None, scene: str | None = None, instances: Sequence[Object] | None = None,
            transform: Object | None = None, color: str | None = None, split: Literal['parts'] | None = None,
            transforms: Array = None, parts: Array = None, plate: str | int | None = None, animation: str | int | None = None,
            time: float | None = None, format: Literal['json', 'npz'] | None = None,
            fields: Sequence[Literal['count', 'pairs']] | None = None, store: bool | None = None, ttl: float | None = None,
            priority: int | None = None, timeout: float | None = None) -> Outcome:
        """Find the boxes that overlap. Every pair of axis-aligned boxes that overlap or touch, exactly, for any mix of sizes. More
        than max-pairs is a 422, never a shortened list.

        boxes: N x 6 or N x 2 x 3. Min x, y, z and then max x, y, z. A side may be infinite: "inf" or "-inf" in JSON. Or give
                geometry, for the boxes of its instances.
        ids: N. A different int32 for each box. By default, its row.
        groups: N. 32 bits for each box, by default all set. Two boxes pair only if the groups of each meet the mask of the other.
        masks: N. 32 bits for each box, by default all set: the groups that it may pair with.
        margin: Added to every side of every box, so boxes pair across a gap of twice this. Default 0.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: mesh, scene, instances, transform, color, split, transforms, parts, plate, animation, time, store, ttl,
                priority, timeout.
        Returns:
            count (int32): How many pairs overlap.
            pairs (int32): M x 2. Their ids, the smaller first, in ascending order.
        """
        return self._job('broadphase', 'json', locals())

    def collide(self, *, mode: Literal['pairs', 'any', 'distance'] | None = None, clearance: float | None = None,
            groups: Array = None, masks: Array = None, ignore: Array = None, solid: bool | None = None,
            overlap: bool | None = None, precision: float | None = None, mesh: Mesh = None, scene: str | None = None,
            instances: Sequence[Object] | None = None, transform: Object | None = None, color: str | None = None,
            split: Literal['parts'] | None = None, transforms: Array = None, parts: Array = None, plate: str | int | None = None,
            animation: str | int | None = None, time: float | None = None, format: Literal['json', 'npz'] | None = None,
            fields: Sequence[Literal['count', 'pairs', 'triangles', 'point', 'pose', 'depth', 'hit', 'distance', 'points', 'warning']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None,
            timeout: float | None = None) -> Outcome:
        """Find the instances that meet, or how far apart they are. The pairs of instances whose surfaces cross, touch or come within
        a clearance, triangle against triangle. For the parts of one mesh, give split=parts. For a batch of poses, give transforms
        as B x N x 4 x 4.

        mode: List the pairs that collide, say for each pose whether any does, or give each pose's least distance. Default
                'pairs'.
        clearance: Surfaces this near, or nearer, count as meeting. Default 0.
        groups: N. 32 bits for each instance, by default all set. Two instances are compared only if the groups of each meet the
                mask of the other.
        masks: N. 32 bits for each instance, by default all set: the groups that it is compared with.
        ignore: K x 2. Pairs of instances that are not compared, in any order.
        solid: A body that is inside another collides with it. Default False.
        overlap: Give each pair's `depth`. Default False.
        precision: The most that a depth may be too small. By default, a thousandth of the smaller body's size.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: mesh, scene, instances, transform, color, split, transforms, parts, plate, animation, time, store, ttl,
                priority, timeout.
        Returns:
            count (int32): How many pairs of instances collide, in all the poses.
            pairs (int32): M x 2. Their numbers, the smaller first, in ascending order. In mode distance, each pose's nearest
                pair, or -1 if it has none.
            triangles (int32): M x 2. A triangle of each instance: the lowest two numbers that collide, or -1 if one body is
                inside the other.
            point (float64): M x 3. Where those triangles meet, or midway between their nearest points, or a vertex of the inner
                body.
            pose (int32): M. In a batch, the pose in which the pair collides.
            depth (float64): M. With overlap, the diameter of the largest ball inside both: 0 if they only touch.
            hit (bool): B. In mode any, whether a pair collides in the pose.
            distance (float64): B. In mode distance, the least between two instances: 0 in collision, and infinite with no pair.
            points (float64): B x 2 x 3. In mode distance, the nearest point of each of the pair.
            warning: With solid or overlap, present if some instances are not closed.
        """
        return self._job('collide', 'json', locals())

    def filter(self, *, array: Array, kind: Literal['gaussian', 'sobel', 'bilateral', 'median'] | None = None,
            volume: bool | None = None, sigma: Array = None, sigma_value: float | None = None, radius: Array = None,
            range: Array = None, compression: Literal['fast', 'best'] | None = None, quality: int | None = None,
            format: Literal['json', 'npz', 'png', 'jpeg', 'webp'] | None = None, fields: Sequence[Literal['array']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None,
            timeout: float | None = None) -> Outcome:
        """Smooth an image or a volume, or find its edges. Follows scipy.ndimage with mode="mirror". A NaN spreads to every result
        whose window holds it, except in a median, where it counts as the highest value.

        array: Required. H x W or H x W x C or I x J x K x C. An image or a volume, with any number of channels.
        kind: sobel gives the length of each channel's gradient, unscaled. bilateral smooths and keeps edges. Default 'gaussian'.
        volume: Whether an array of three axes is a volume, and not an image with channels. By default it is if it carries an
                affine.
        sigma: Of gaussian and bilateral, in samples: one for all axes, or one for each. From 0 to 10000. Default 1.
        sigma_value: Of bilateral, in the array's own units: smaller differences are smoothed away. Default 25 for uint8, and
                needed for other types.
        radius: The window reaches this many samples to each side: one for all axes, or one for each. Up to 64 in an image and 12
                in a volume. Default 1 for median, and twice sigma, rounded up, for bilateral.
        range: The results that are black and white in a picture. By default 0, and 255 for uint8, 65535 for uint16, or else the
                input's highest value and at least 1.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: compression, quality, store, ttl, priority, timeout.
        Returns:
            array (float32): .... It has the input's shape and affine. A median has its type too.
        """
        return self._job('filter', 'json', locals())

    def histogram(self, *, array: Array, bins: int | None = None, range: Array = None,
            format: Literal['json', 'npz'] | None = None, fields: Sequence[Literal['counts', 'edges']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None,
            timeout: float | None = None) -> Outcome:
        """Count an array's values in equal bins. The counts and the edges are exactly those of numpy.histogram.

        array: Required. Of any shape and type. All its channels are counted together.
        bins: How many, all of one width. Default 256.
        range: [low, high] of the bins. Values outside it and NaN are not counted. By default it runs from the lowest value to the
                highest, which must be finite.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: store, ttl, priority, timeout.
        Returns:
            counts (int64): B. A bin holds its lower edge, and the last bin its upper edge too.
            edges (float64): E. One more than there are bins.
        """
        return self._job('histogram', 'json', locals())

    def inspect(self, *, mesh: Mesh = None, parts: Array = None, plate: str | int | None = None,
            animation: str | int | None = None, time: float | None = None, format: Literal['json', 'npz'] | None = None,
            fields: Sequence[Literal['watertight', 'oriented', 'shells', 'boundary_edges', 'nonmanifold_edges', 'miswound_edges', 'degenerate', 'self_intersections', 'area', 'volume', 'centroid', 'inertia', 'warning', 'edges', 'pairs']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None,
            timeout: float | None = None) -> Outcome:
        """Check whether a mesh is a sound solid, and measure it. Vertices at exactly the same position are welded first. Every count
        is exact.

        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: mesh, parts, plate, animation, time, store, ttl, priority, timeout.
        Returns:
            watertight (bool): There are faces, and every edge has exactly two.
            oriented (bool): No edge is miswound.
            shells (int64): Groups of triangles that edges join.
            boundary_edges (int64): Edges with one face.
            nonmanifold_edges (int64): Edges with more than two faces.
            miswound_edges (int64): Edges whose faces disagree about which side is out.
            degenerate (int64): Triangles with no area.
            self_intersections (int64): Pairs of triangles that meet other than at the corners and edges that they share.
            area (float64): Of all the faces.
            volume (float64): Negative if the mesh is inside out.
            centroid (float64): 3. The centre of mass; NaN if the volume is 0.
            inertia (float64): 3 x 3. The tensor about the centroid, at a density of 1.
            warning: Given if volume, centroid and inertia cannot be trusted, with the reason.
            edges (int32): On request. E x 2. The vertices of each boundary, non-manifold or miswound edge.
            pairs (int32): On request. P x 2. The triangles of each self-intersection, sorted.
        """
        return self._job('inspect', 'json', locals())

    def intersect(self, *, rays: Array = None, camera: Object | None = None, width: int | None = None, height: int | None = None,
            lidar: Object | None = None, t_min: float | None = None, t_max: float | None = None,
            mode: Literal['closest', 'any', 'count', 'all'] | None = None, groups: Array = None, mask: Array = None,
            from_surface: bool | None = None, radius: float | None = None, mesh: Mesh = None, scene: str | None = None,
            instances: Sequence[Object] | None = None, transform: Object | None = None, color: str | None = None,
            split: Literal['parts'] | None = None, transforms: Array = None, parts: Array = None, plate: str | int | None = None,
            animation: str | int | None = None, time: float | None = None, format: Literal['json', 'npz', 'ply'] | None = None,
            fields: Sequence[Literal['ray', 't', 'triangle', 'instance', 'label', 'uv', 'point', 'normal', 'hit', 'count']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None,
            timeout: float | None = None) -> Outcome:
        """Cast rays at the geometry. Both faces of a triangle are hit, and a crossing through a shared edge or vertex counts once.
        Columns are shaped [ray], [height, width] or [pose, beam, step]; in mode all they have a row for each crossing, by ray and
        then t. Format ply is a point cloud of the hits, with any further properties that `fields` names.

        rays: N x 6 or N x 8. Origin and direction, and perhaps the ray's own t_min and t_max.
        camera: In place of rays: one through each pixel's centre, whose t is depth along the view axis. By default the scene's
                own. Keys: eye, target, up, azimuth, elevation, distance, pose, projection, fov, focal_length, film, intrinsics,
                distortion, height, aperture, focus.
        width: Of the camera, up to max-image-side; 800 by default.
        height: Of the camera, up to max-image-side; 600 by default.
        lidar: In place of rays: one for each pose, beam and step, whose t is range. Keys: poses, elevations, steps, azimuths.
        t_min: The least t that counts; 0 by default. It may be negative.
        t_max: The greatest t that counts; no limit by default.
        mode: The first crossing of each ray, whether it has any, how many, or a row for each. Default 'closest'.
        groups: I. 32 bits for each instance, by default all set.
        mask: N or H x W or P x B x S. A ray hits only the instances whose groups share a bit with its mask. Give 32 bits for all
                the rays, or for each ray, flat or in the shape of the result.
        from_surface: A ray does not hit the surface that it starts on. Default False.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: radius, mesh, scene, instances, transform, color, split, transforms, parts, plate, animation, time,
                store, ttl, priority, timeout.
        Returns:
            ray (int32): M. In mode all: the ray's number, counted in C order.
            t (float32): .... In lengths of the direction; infinite at a miss.
            triangle (int32): .... Its number in its mesh, or a point's in its cloud; -1 at a miss.
            instance (int32): .... -1 at a miss.
            label (int32): On request. .... The instance's; -1 at a miss.
            uv (float32): On request. ... x 2. The weights of the triangle's second and third corners; zero at a miss.
            point (float64): On request. ... x 3. NaN at a miss.
            normal (float32): On request. ... x 3. The triangle's own, outwards by its winding whichever face was hit; zero at a
                miss.
            hit (bool): .... In mode any.
            count (int32): .... In mode count.
        """
        return self._job('intersect', 'json', locals())

    def nearest(self, *, points: Array = None, grid: Object | None = None, signed: bool | None = None,
            inside: Literal['parity', 'winding'] | None = None, max_distance: float | None = None, mesh: Mesh = None,
            scene: str | None = None, instances: Sequence[Object] | None = None, transform: Object | None = None,
            color: str | None = None, split: Literal['parts'] | None = None, transforms: Array = None, parts: Array = None,
            plate: str | int | None = None, animation: str | int | None = None, time: float | None = None,
            format: Literal['json', 'npz'] | None = None,
            fields: Sequence[Literal['distance', 'point', 'triangle', 'instance', 'normal', 'uv', 'winding', 'warning']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None,
            timeout: float | None = None) -> Outcome:
        """Find the nearest point of the geometry. Distances are true ones in world space under any transform. The sign is right on
        closed meshes, however they are wound, and small holes rarely mislead it.

        points: N x 3. Where to measure from.
        grid: In place of points. Each column is then a volume that carries its affine. Keys: domain, resolution.
        signed: Make the distance negative inside the geometry: inside any one of its instances. Default False.
        inside: Makes the distance signed, and says how: by counting crossings, as signed=true does, or where the winding number's
                size is over a half, which suits open scans and shells that overlap.
        max_distance: A point that is further than this from the geometry is a miss.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: mesh, scene, instances, transform, color, split, transforms, parts, plate, animation, time, store, ttl,
                priority, timeout.
        Returns:
            distance (float32): .... To the nearest surface; infinite at a miss.
            point (float64): ... x 3. The nearest point of it.
            triangle (int32): .... Its number in its mesh, or a point's in its cloud; the lowest, where several are as near.
            instance (int32): .... The lowest, where several are as near.
            normal (float32): On request. ... x 3. The triangle's own, outwards by its winding; zero at a miss.
            uv (float32): On request. ... x 2. The weights of the triangle's second and third corners; zero at a miss.
            winding (float32): On request. .... The winding number: 1 inside a closed surface and 0 outside, to about 0.005.
            warning: Present if winding numbers are used on a mesh whose faces are wound so that they mislead.
        """
        return self._job('nearest', 'json', locals())

    def render(self, *, camera: Object | None = None, cameras: Sequence[Object] | None = None, width: int | None = None,
            height: int | None = None, shading: Literal['studio', 'flat', 'path'] | None = None, samples: int | None = None,
            bounces: int | None = None, seed: int | None = None, denoise: bool | None = None, material: Object | None = None,
            variant: str | None = None, backfaces: Literal['file', 'show'] | None = None, environment: Any = None,
            environment_strength: float | None = None, environment_rotation: float | None = None,
            lights: Literal['file'] | Sequence[Object] | None = None, ground: Literal['none', 'shadow'] | None = None,
            background: Any = None, exposure: float | None = None, tone: Literal['neutral', 'none'] | None = None,
            edges: Literal['none', 'outline', 'wireframe', True, False] | None = None,
            passes: Sequence[Literal['color', 'depth', 'normal', 'instance', 'label', 'triangle', 'radiance', 'alpha', 'albedo', 'shading_normal', 'uv', 'value', 'flow', 'boxes', 'visible_fraction']] | None = None,
            depth_scale: float | None = None, frames: int | None = None, turn: bool | None = None, fps: float | None = None,
            volume: Array = None, spacing: Array = None, origin: Array = None, axes: Literal['xyz', 'zyx'] | None = None,
            affine: Array = None, transfer: Array = None, volume_mode: Literal['composite', 'max', 'slice'] | None = None,
            window: Array = None, volume_light: Literal['surface', 'shadowed', 'soft'] | None = None,
            volume_step: float | None = None, points: Array = None, colors: Array = None, radius: float | None = None,
            clip: Array = None, scalars: Array = None,
            colormap: Literal['viridis', 'plasma', 'inferno', 'magma', 'turbo', 'coolwarm', 'jet', 'grey', 'gray'] | None = None,
            range: Array = None, compression: Literal['fast', 'best'] | None = None, quality: int | None = None,
            mesh: Mesh = None, scene: str | None = None, instances: Sequence[Object] | None = None,
            transform: Object | None = None, color: str | None = None, split: Literal['parts'] | None = None,
            transforms: Array = None, parts: Array = None, plate: str | int | None = None, animation: str | int | None = None,
            time: float | None = None, format: Literal['png', 'json', 'npz', 'zip', 'exr', 'jpeg', 'webp'] | None = None,
            fields: Sequence[Literal['color', 'depth', 'normal', 'instance', 'label', 'triangle', 'radiance', 'alpha', 'albedo', 'shading_normal', 'uv', 'value', 'flow', 'boxes', 'visible_fraction', 'pose', 'intrinsics']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None,
            timeout: float | None = None) -> Outcome:
        """Draw a picture of geometry or of a volume. Gives a PNG, JPEG or WebP of one pass, a turntable as an animation or a zip of
        PNGs, or several passes as an EXR or as columns of height x width with the camera that was used.

        camera: By default the scene's own, or else a three-quarter view that fits the geometry. Keys: eye, target, up, azimuth,
                elevation, distance, pose, projection, fov, focal_length, film, intrinsics, distortion, height, aperture, focus.
        cameras: In place of `camera`: a view for each, up to max-frames. Columns gain a first axis. Keys: eye, target, up,
                azimuth, elevation, distance, pose, projection, fov, focal_length, film, intrinsics, distortion, height, aperture,
                focus.
        width: In pixels, up to max-image-side. Default 800.
        height: In pixels, up to max-image-side. Default 600.
        shading: `studio` is fast and has no grain: materials, soft shadows and ambient occlusion. `path` traces all the light, as
                a photograph has it. `flat` has one light at the eye and each triangle's own normal. Default 'studio'.
        samples: For `path`, of every pixel: 64 by default. Otherwise 16 by default and at most 256, of a pixel at an edge; an
                even pixel takes about a quarter of them, and above 16 shadows also get more rays.
        bounces: For `path`: how often light may be reflected or refracted. 1 gives direct light alone. Default 8.
        seed: For `path`: picks the pattern of the noise. Default 0.
        denoise: For `path`: smooths the noise away, in `radiance` too. Without it the light has no bias. Default True.
        material: Each field replaces that of the file's materials, unless an instance's own `material` has it. Keys: color,
                metallic, roughness, specular, transmission, thickness, ior, opacity, emission, texture.
        variant: The name of one of a glTF file's material variants.
        backfaces: With `file`, glTF's single-sided materials are not seen from behind. `show` draws every face. Default 'file'.
        environment: H x W or H x W x 1 or H x W x 2 or H x W x 3 or H x W x 4. The sky: `studio`, `none`, a colour (`ffffff` is a
                radiance of 1), or an equirectangular array. By default it is a studio that moves with the camera; once given, it
                is fixed in the world.
        environment_strength: Multiplies the sky's light. Default 1.
        environment_rotation: Degrees by which the sky is turned, anticlockwise seen from above.
        lights: Up to 256 lights beside the sky, or `file` for the model's own.
        ground: `shadow` puts a floor under the geometry that shows only its shadow, in alpha too. Default 'none'.
        background: H x W or H x W x 1 or H x W x 2 or H x W x 3 or H x W x 4. A colour, `transparent`, `environment`, or an image
                array that covers the picture. Default 'ffffff'.
        exposure: In stops: each doubles the light. The background's colour stays. Default 0.
        tone: `neutral` is Khronos PBR Neutral, which keeps colours and rolls highlights off. `none` clamps. By default `neutral`,
                but `none` for `flat` and for a `studio` picture with no materials or lights.
        edges: `outline` (or true) draws outlines and creases; `wireframe` the sides of the mesh's polygons. Default 'none'.
        passes: What to give for each pixel; `color` by default. More than one need format npz, json, zip or exr. A PNG has 0 at a
                miss, and ids plus 1. `boxes` brings `visible_fraction`.
        depth_scale: What depth is multiplied by in a 16-bit PNG, which stops at 65535. Default 1000.
        frames: Pictures in a full turn of azimuth, or of one play of the animation, up to max-frames: an animated PNG or WebP, or
                a zip of PNGs. Default 1.
        turn: Whether the camera goes round during the frames. By default it does unless they play an animation.
        fps: Of an animated PNG or WebP. By default an animation plays at its own speed, and a turntable at 24.
        volume: I x J x K. Samples on a grid, drawn alone or with the geometry. A NaN is empty.
        spacing: Between a volume's samples along x, y and z, whatever `axes` is; or one for all. Default 1.
        origin: Where a volume's first sample lies. Default [0, 0, 0].
        axes: The order of a volume's indices. Default xyz; a stack of images is zyx.
        affine: 4 x 4. From a volume's index [i, j, k] to the world, in place of spacing, origin and axes. By default a volume
                that carries an affine is placed by it, and origin alone only moves it.
        transfer: N x 5. For a volume: rows of [value, r, g, b, extinction per unit length] in linear RGB, or one of `auto` (the
                default, from its histogram), `bone`, `soft_tissue`, `vessels`, `mr`, `labels` and `smoke`.
        volume_mode: `composite` (the default) emits and absorbs light. `max` shows each ray's highest value, and `slice` the
                plane through the camera's target.
        window: For `max` and `slice`: the values [low, high] that are black and white. By default the preset's.
        volume_light: `surface` (the default) lights a volume by its gradient, and `shadowed` adds its own shadows. `soft` has
                only the shadows, and is the default for smoke.
        volume_step: How far a ray goes between two looks at a volume, in samples. Default 0.5.
        points: N x 3. A point cloud to draw, alone or as one more instance after the geometry's.
        colors: N x 3 or N x 4. An sRGB colour for each of `points`: floats from 0 to 1, uint16, or other integers from 0 to 255.
        radius: Of the spheres that stand for a point cloud's points, before any transform. By default it follows from their
                spacing.
        clip: N x 4 or N. Up to 16 planes [a, b, c, d]. What has ax + by + cz > d for any of them is cut away, and closed solids
                are capped.
        scalars: N or N x 1. A value for each vertex, triangle or point, drawn as colour. NaN is magenta.
        colormap: The colours for `scalars`. Default 'viridis'.
        range: The `scalars` at the two ends of the colour map; by default the least and the greatest that are finite. Give the
                greater first to reverse the map.
        compression: `best` makes a smaller PNG, JPEG or WebP, more slowly. Default 'fast'.
        quality: Of a JPEG or a WebP. At 100 a WebP is lossless. Default 85.
        mesh: The id of a stored mesh, or a job that makes one. Or send a mesh file as the body, which is not kept.
        scene: The name of a stored scene, as it is when the job is accepted.
        instances: A scene for this job alone. Keys: mesh, transform, color, material, label, animation, time.
        transform: Places a single mesh. It comes before `transforms`. Keys: scale, rotate, translate, matrix.
        color: In place of a single mesh's own colours.
        split: Makes each part of a single mesh an instance.
        transforms: N x 4 x 4 or B x N x 4 x 4. Matrices that replace those of a scene's instances, pose a split mesh's parts, or
                place one mesh N times. Only collide takes a batch of B such sets.
        parts: The parts of the mesh to keep: names, or numbers from 0.
        plate: The plate of a slicer's project to keep, from 1, or `all`. A picture shows the first by default, and anything else
                takes all.
        animation: Poses the mesh by one of its animations: a name, or a number from 0.
        time: Seconds into the animation, held within its duration; 0 if left out.
        format: Of the reply. Default 'png'.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        store: Keep one column as an array, and answer with its record. If there are several, `fields` names it.
        ttl: Seconds until it is dropped, once nothing uses it. Without it, it is kept until it is deleted.
        priority: Higher goes first. Default 5.
        timeout: Seconds from arrival, waiting included, after which the job fails with 504. By default job-timeout, or none if it
                is asynchronous.
        Returns:
            color (uint8): H x W x 4. sRGB, with straight alpha.
            depth (float32): H x W. Along the view axis; infinite at a miss.
            normal (float32): H x W x 3. The triangle's own in world space, on the camera's side; zero at a miss.
            instance (int32): H x W. -1 at a miss.
            label (int32): H x W. The instance's; -1 at a miss.
            triangle (int32): H x W. Its number in its mesh, or a point's in its cloud; -1 at a miss.
            radiance (float32): H x W x 3. Linear RGB, before exposure and tone; the sky's at a miss.
            alpha (float32): H x W. The share of the background that the geometry or its shadow hides.
            albedo (float32): H x W x 3. The base colour, as linear RGB; zero at a miss.
            shading_normal (float32): H x W x 3. The smooth normal with its normal map, in world space, on the camera's side; zero
                at a miss.
            uv (float32): H x W x 2. Of the first UV set, with v up; zero at a miss.
            value (float32): H x W. A volume's, for volume_mode max or slice; NaN at a miss.
            flow (float32): H x W x 2. Pixels, right and down, that the point moves by the next view or frame; zero at a miss, and
                NaN if the next camera has it behind.
            boxes (int32): I x 4. Each instance's x0, y0, x1 and y1 in pixels, inclusive; -1 if it is unseen.
            visible_fraction (float32): I. Each instance's pixels, as a share of those that it would have alone; 0 if it is
                unseen.
            pose (float64): 4 x 4. Camera to world, with OpenCV's axes.
            intrinsics (float32): 3 x 3. The matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]].
        """
        return self._job('render', 'png', locals())

    def sample(self, *, count: int, seed: int | None = None, mesh: Mesh = None, scene: str | None = None,
            instances: Sequence[Object] | None = None, transform: Object | None = None, color: str | None = None,
            split: Literal['parts'] | None = None, transforms: Array = None, parts: Array = None, plate: str | int | None = None,
            animation: str | int | None = None, time: float | None = None, format: Literal['json', 'npz'] | None = None,
            fields: Sequence[Literal['point', 'normal', 'triangle', 'instance']] | None = None, store: bool | None = None,
            ttl: float | None = None, priority: int | None = None, timeout: float | None = None) -> Outcome:
        """Draw random points on the geometry. The points are independent, and uniform by area in world space.

        count: Required. How many points.
        seed: The same seed gives the same points, and a larger count adds to them. Default 0.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: mesh, scene, instances, transform, color, split, transforms, parts, plate, animation, time, store, ttl,
                priority, timeout.
        Returns:
            point (float64): N x 3. In world space.
            normal (float32): N x 3. Its triangle's, of length 1.
            triangle (int32): N. Its number in its mesh.
            instance (int32): N. Its number in the geometry.
        """
        return self._job('sample', 'json', locals())

    def simulate_condensate(self, *, preset: Literal['solitons', 'vortices', 'ring'] | None = None, psi: Array = None,
            domain: Array = None, resolution: Array = None, potential: Array = None, interaction: float | None = None,
            ground: bool | None = None, time: float | None = None, dt: float | None = None, steps: int | None = None,
            frames: int | None = None, density: Any = None, energy: Any = None, chemical_potential: Any = None,
            format: Literal['json', 'npz', 'png', 'zip', 'jpeg', 'webp'] | None = None,
            fields: Sequence[Literal['psi', 'density', 'energy', 'chemical_potential', 'time']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None, timeout: float | None = None,
            camera: Object | None = None, cameras: Sequence[Object] | None = None, width: int | None = None,
            height: int | None = None, shading: Literal['studio', 'flat', 'path'] | None = None, samples: int | None = None,
            bounces: int | None = None, seed: int | None = None, denoise: bool | None = None, material: Object | None = None,
            variant: str | None = None, backfaces: Literal['file', 'show'] | None = None, environment: Any = None,
            environment_strength: float | None = None, environment_rotation: float | None = None,
            lights: Literal['file'] | Sequence[Object] | None = None, background: Any = None, exposure: float | None = None,
            tone: Literal['neutral', 'none'] | None = None,
            edges: Literal['none', 'outline', 'wireframe', True, False] | None = None,
            passes: Sequence[Literal['color', 'depth', 'normal', 'instance', 'label', 'triangle', 'radiance', 'alpha', 'albedo', 'shading_normal', 'uv', 'value', 'flow', 'boxes', 'visible_fraction']] | None = None,
            depth_scale: float | None = None, turn: bool | None = None, fps: float | None = None, volume: Array = None,
            spacing: Array = None, origin: Array = None, axes: Literal['xyz', 'zyx'] | None = None, affine: Array = None,
            transfer: Array = None, volume_mode: Literal['composite', 'max', 'slice'] | None = None, window: Array = None,
            volume_light: Literal['surface', 'shadowed', 'soft'] | None = None, volume_step: float | None = None,
            points: Array = None, colors: Array = None, radius: float | None = None, clip: Array = None, scalars: Array = None,
            colormap: Literal['viridis', 'plasma', 'inferno', 'magma', 'turbo', 'coolwarm', 'jet', 'grey', 'gray'] | None = None,
            range: Array = None, compression: Literal['fast', 'best'] | None = None, quality: int | None = None) -> Outcome:
        """Move a Bose-Einstein condensate, or find its ground state. Solves i dpsi/dt = (-laplacian / 2 + potential + interaction x
        |psi|^2) psi on a periodic grid of one to three dimensions, to second order in time.

        preset: A ready start, with defaults for the other parameters. A state that is given replaces its own.
        psi: I x 2 or I x J x 2 or I x J x K x 2. Real and imaginary parts, indexed by x, y and z. It is scaled to norm 1.
        domain: The low corner and then the high one, or [low, high] for every axis. It is periodic, so the high end has no
                sample.
        resolution: Samples along each axis, or one number for all, if no array gives them. Each is a product of 2s, 3s and 5s. By
                default 256, 128 or 64 in one, two or three dimensions.
        potential: I or I x J or I x J x K. A formula in x, y, z, the distance r from the origin and the time t; or an array of
                the grid's shape. Default 0.
        interaction: Above 0 the atoms repel each other. Default 0.
        ground: First finds the ground state, starting from `psi` if it is given. `steps` is then 0 by default. Default False.
        time: Of the state that is given. Default 0.
        dt: The time of one step. By default pi / k^2 for the grid's shortest wave, and at most 0.01.
        steps: How many steps to take, or with `frames` how many before each. By default 1, or a preset's own.
        frames: Gives this many states, one for every `steps` steps: along a first axis of the columns, or as a film of up to
                max-frames.
        density: Ignored, so that a reply can be sent back whole.
        energy: Ignored, so that a reply can be sent back whole.
        chemical_potential: Ignored, so that a reply can be sent back whole.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: store, ttl, priority, timeout, camera, cameras, width, height, shading, samples, bounces, seed, denoise,
                material, variant, backfaces, environment, environment_strength, environment_rotation, lights, background,
                exposure, tone, edges, passes, depth_scale, turn, fps, volume, spacing, origin, axes, affine, transfer,
                volume_mode, window, volume_light, volume_step, points, colors, radius, clip, scalars, colormap, range,
                compression, quality.
        Returns:
            psi (float32): ... x 2. Real and imaginary parts, with norm 1.
            density (float32): .... |psi|^2.
            energy (float64): A number or F. Kinetic, potential and that of the interaction.
            chemical_potential (float64): A number or F. The same, with the interaction's counted twice.
            time (float64): A number or F. Only a potential with t depends on it.
        """
        return self._job('simulate/condensate', 'json', locals())

    def simulate_nbody(self, *, preset: Literal['plummer', 'galaxies', 'figure_eight'] | None = None, positions: Array = None,
            velocities: Array = None, masses: Array = None, gravity: float | None = None, softening: float | None = None,
            dt: float | None = None, steps: int | None = None, frames: int | None = None,
            precision: Literal['float32', 'float64'] | None = None, count: int | None = None, seed: int | None = None,
            energy: Any = None, format: Literal['json', 'npz', 'png', 'zip', 'jpeg', 'webp'] | None = None,
            fields: Sequence[Literal['positions', 'velocities', 'masses', 'energy']] | None = None, store: bool | None = None,
            ttl: float | None = None, priority: int | None = None, timeout: float | None = None, camera: Object | None = None,
            cameras: Sequence[Object] | None = None, width: int | None = None, height: int | None = None,
            shading: Literal['studio', 'flat', 'path'] | None = None, samples: int | None = None, bounces: int | None = None,
            denoise: bool | None = None, material: Object | None = None, variant: str | None = None,
            backfaces: Literal['file', 'show'] | None = None, environment: Any = None, environment_strength: float | None = None,
            environment_rotation: float | None = None, lights: Literal['file'] | Sequence[Object] | None = None,
            ground: Literal['none', 'shadow'] | None = None, background: Any = None, exposure: float | None = None,
            tone: Literal['neutral', 'none'] | None = None,
            edges: Literal['none', 'outline', 'wireframe', True, False] | None = None,
            passes: Sequence[Literal['color', 'depth', 'normal', 'instance', 'label', 'triangle', 'radiance', 'alpha', 'albedo', 'shading_normal', 'uv', 'value', 'flow', 'boxes', 'visible_fraction']] | None = None,
            depth_scale: float | None = None, turn: bool | None = None, fps: float | None = None, volume: Array = None,
            spacing: Array = None, origin: Array = None, axes: Literal['xyz', 'zyx'] | None = None, affine: Array = None,
            transfer: Array = None, volume_mode: Literal['composite', 'max', 'slice'] | None = None, window: Array = None,
            volume_light: Literal['surface', 'shadowed', 'soft'] | None = None, volume_step: float | None = None,
            points: Array = None, colors: Array = None, radius: float | None = None, clip: Array = None, scalars: Array = None,
            colormap: Literal['viridis', 'plasma', 'inferno', 'magma', 'turbo', 'coolwarm', 'jet', 'grey', 'gray'] | None = None,
            range: Array = None, compression: Literal['fast', 'best'] | None = None, quality: int | None = None) -> Outcome:
        """Move bodies that all attract each other. Sums all pairs, and takes leapfrog steps, which are symplectic and of second
        order. Gives the new state, or draws the bodies as glowing points.

        preset: A ready start, with defaults for the other parameters. A state that is given replaces its own.
        positions: N x 3. Of up to 16,777,216 bodies.
        velocities: N x 3. By default they start at rest.
        masses: N. Needed with `positions`. A body of mass 0 only follows the others.
        gravity: The constant G. Default 1.
        softening: A length whose square is added to that of every distance, which tames close encounters. Default 0.
        dt: The time of one step. Needed unless a preset gives it.
        steps: How many steps to take, or with `frames` how many before each. By default 1, or a preset's own.
        frames: Gives this many states, one for every `steps` steps: along a first axis of the columns, or as a film of up to
                max-frames.
        precision: Of the sums and of the state. By default float64, unless all three arrays are float32.
        count: The bodies of the presets plummer and galaxies. By default 8,192.
        seed: Picks those presets' bodies. Default 0.
        energy: Ignored, so that a reply can be sent back whole.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: store, ttl, priority, timeout, camera, cameras, width, height, shading, samples, bounces, denoise,
                material, variant, backfaces, environment, environment_strength, environment_rotation, lights, ground, background,
                exposure, tone, edges, passes, depth_scale, turn, fps, volume, spacing, origin, axes, affine, transfer,
                volume_mode, window, volume_light, volume_step, points, colors, radius, clip, scalars, colormap, range,
                compression, quality.
        Returns:
            positions (float32): ... x N x 3. Float64 if that is the precision, as are the next two.
            velocities (float32): ... x N x 3. At the same time as the positions.
            masses (float32): ... x N. As they were.
            energy (float64): A number or F. Kinetic and potential, with the softening. Finding it costs as much as a step.
        """
        return self._job('simulate/nbody', 'json', locals())

    def simulate_ocean(self, *, preset: Literal['breeze', 'storm'] | None = None, size: Array = None, resolution: Array = None,
            wind: Array = None, spectrum: Literal['phillips', 'jonswap'] | None = None, fetch: float | None = None,
            significant_height: float | None = None, depth: float | None = None, choppiness: float | None = None,
            foam_threshold: float | None = None, period: float | None = None, seed: int | None = None, time: float | None = None,
            dt: float | None = None, steps: int | None = None, frames: int | None = None, heights: Any = None,
            displacement: Any = None, normal: Any = None, foam: Any = None,
            format: Literal['json', 'npz', 'png', 'zip', 'stl', 'ply', 'obj', 'glb', 'jpeg', 'webp'] | None = None,
            fields: Sequence[Literal['heights', 'displacement', 'normal', 'foam', 'time', 'vertices', 'faces']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None, timeout: float | None = None,
            camera: Object | None = None, cameras: Sequence[Object] | None = None, width: int | None = None,
            height: int | None = None, shading: Literal['studio', 'flat', 'path'] | None = None, samples: int | None = None,
            bounces: int | None = None, denoise: bool | None = None, material: Object | None = None, variant: str | None = None,
            backfaces: Literal['file', 'show'] | None = None, environment: Any = None, environment_strength: float | None = None,
            environment_rotation: float | None = None, lights: Literal['file'] | Sequence[Object] | None = None,
            ground: Literal['none', 'shadow'] | None = None, background: Any = None, exposure: float | None = None,
            tone: Literal['neutral', 'none'] | None = None,
            edges: Literal['none', 'outline', 'wireframe', True, False] | None = None,
            passes: Sequence[Literal['color', 'depth', 'normal', 'instance', 'label', 'triangle', 'radiance', 'alpha', 'albedo', 'shading_normal', 'uv', 'value', 'flow', 'boxes', 'visible_fraction']] | None = None,
            depth_scale: float | None = None, turn: bool | None = None, fps: float | None = None, volume: Array = None,
            spacing: Array = None, origin: Array = None, axes: Literal['xyz', 'zyx'] | None = None, affine: Array = None,
            transfer: Array = None, volume_mode: Literal['composite', 'max', 'slice'] | None = None, window: Array = None,
            volume_light: Literal['surface', 'shadowed', 'soft'] | None = None, volume_step: float | None = None,
            points: Array = None, colors: Array = None, radius: float | None = None, clip: Array = None, scalars: Array = None,
            colormap: Literal['viridis', 'plasma', 'inferno', 'magma', 'turbo', 'coolwarm', 'jet', 'grey', 'gray'] | None = None,
            range: Array = None, compression: Literal['fast', 'best'] | None = None, quality: int | None = None) -> Outcome:
        """Make a tile of wind-driven sea. Sums waves that are drawn from a spectrum, at any time. Gives grids, a mesh that tiles, or
        a picture.

        preset: A ready start, with defaults for the other parameters. A state that is given replaces its own.
        size: Of the tile in metres, along x and y; or one for both. Default 200.
        resolution: Rows and columns, or one for both. Each is a product of 2s, 3s and 5s. Default 256.
        wind: Its velocity [x, y] in metres a second, 10 m above the sea. A z is ignored. Default [10, 0].
        spectrum: A fully developed sea, or one that has grown over `fetch`. Default 'phillips'.
        fetch: For jonswap: how many metres the wind has blown over the water. Default 100000.
        significant_height: Scales the waves so that this is 4 standard deviations of the heights. By default the wind decides.
        depth: Of the water. By default it is deep.
        choppiness: Scales the displacement towards the crests, which sharpens them. Default 1.
        foam_threshold: Foam begins where the displacement squeezes the surface to this share of its area. Default 0.7.
        period: Rounds the waves' frequencies so that the sea repeats after this many seconds.
        seed: Picks the waves. Default 0.
        time: In seconds. Without `steps` and `frames` it is the time of the answer. Default 0.
        dt: The time of one step, in seconds. By default 1 / 24.
        steps: How many steps to take, or with `frames` how many before each. By default 1, or a preset's own.
        frames: Gives this many states, one for every `steps` steps: along a first axis of the columns, or as a film of up to
                max-frames.
        heights: Ignored, so that a reply can be sent back whole.
        displacement: Ignored, so that a reply can be sent back whole.
        normal: Ignored, so that a reply can be sent back whole.
        foam: Ignored, so that a reply can be sent back whole.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        store: Keep the mesh, and answer with its record.
        As for `render`: ttl, priority, timeout, camera, cameras, width, height, shading, samples, bounces, denoise, material,
                variant, backfaces, environment, environment_strength, environment_rotation, lights, ground, background, exposure,
                tone, edges, passes, depth_scale, turn, fps, volume, spacing, origin, axes, affine, transfer, volume_mode, window,
                volume_light, volume_step, points, colors, radius, clip, scalars, colormap, range, compression, quality.
        Returns:
            heights (float32): ... x H x W. Cell [row, col] rests at (col / cols, 1 - row / rows) x size.
            displacement (float32): ... x H x W x 2. How far each has moved along x and y.
            normal (float32): ... x H x W x 3. Of the displaced surface.
            foam (float32): ... x H x W. From 0 to 1.
            time (float64): A number or F. In seconds.
            vertices (float64): V x 3. The positions.
            faces (int32): F x 3. The triangles' vertices, anticlockwise seen from outside.
        """
        return self._job('simulate/ocean', 'json', locals())

    def simulate_particles(self, *, preset: Literal['fountain', 'smoke'] | None = None, emitters: Sequence[Object] | None = None,
            positions: Array = None, velocities: Array = None, ages: Array = None, lifetimes: Array = None,
            time: float | None = None, gravity: Array = None, drag: float | None = None, turbulence: float | None = None,
            turbulence_scale: float | None = None, restitution: float | None = None, seed: int | None = None,
            look: Literal['spheres', 'smoke'] | None = None, cross_section: float | None = None, dt: float | None = None,
            steps: int | None = None, frames: int | None = None, mesh: Mesh = None, scene: str | None = None,
            instances: Sequence[Object] | None = None, transform: Object | None = None, color: str | None = None,
            split: Literal['parts'] | None = None, transforms: Array = None, parts: Array = None, plate: str | int | None = None,
            animation: str | int | None = None, format: Literal['json', 'npz', 'png', 'zip', 'jpeg', 'webp'] | None = None,
            fields: Sequence[Literal['positions', 'velocities', 'ages', 'lifetimes', 'time']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None, timeout: float | None = None,
            camera: Object | None = None, cameras: Sequence[Object] | None = None, width: int | None = None,
            height: int | None = None, shading: Literal['studio', 'flat', 'path'] | None = None, samples: int | None = None,
            bounces: int | None = None, denoise: bool | None = None, material: Object | None = None, variant: str | None = None,
            backfaces: Literal['file', 'show'] | None = None, environment: Any = None, environment_strength: float | None = None,
            environment_rotation: float | None = None, lights: Literal['file'] | Sequence[Object] | None = None,
            ground: Literal['none', 'shadow'] | None = None, background: Any = None, exposure: float | None = None,
            tone: Literal['neutral', 'none'] | None = None,
            edges: Literal['none', 'outline', 'wireframe', True, False] | None = None,
            passes: Sequence[Literal['color', 'depth', 'normal', 'instance', 'label', 'triangle', 'radiance', 'alpha', 'albedo', 'shading_normal', 'uv', 'value', 'flow', 'boxes', 'visible_fraction']] | None = None,
            depth_scale: float | None = None, turn: bool | None = None, fps: float | None = None, volume: Array = None,
            spacing: Array = None, origin: Array = None, axes: Literal['xyz', 'zyx'] | None = None, affine: Array = None,
            transfer: Array = None, volume_mode: Literal['composite', 'max', 'slice'] | None = None, window: Array = None,
            volume_light: Literal['surface', 'shadowed', 'soft'] | None = None, volume_step: float | None = None,
            points: Array = None, colors: Array = None, radius: float | None = None, clip: Array = None, scalars: Array = None,
            colormap: Literal['viridis', 'plasma', 'inferno', 'magma', 'turbo', 'coolwarm', 'jet', 'grey', 'gray'] | None = None,
            range: Array = None, compression: Literal['fast', 'best'] | None = None, quality: int | None = None) -> Outcome:
        """Emit particles, and move them among the geometry. They fall, slow down, swirl and bounce, and pass through no wall at any
        speed. Gives the new state, or draws them with the geometry.

        preset: A ready start, with defaults for the other parameters. A state that is given replaces its own.
        emitters: Each makes `rate` particles in a unit of time, within `size` of its `position` and within `spread` of its
                `velocity`. They last for its `lifetime`, or for ever. Keys: position, velocity, spread, size, rate, lifetime.
        positions: N x 3. Of the particles that there are already. A row of NaN is left out.
        velocities: N x 3. By default they start at rest.
        ages: N. By default 0.
        lifetimes: N. The ages at which they go. By default the longest of the emitters', or never.
        time: Of the state that is given. Emitters and turbulence depend on it. Default 0.
        gravity: An acceleration. Default [0, 0, -9.81].
        drag: A deceleration of this times the velocity. Default 0.
        turbulence: The root mean square of a swirling acceleration that has no divergence. Default 0.
        turbulence_scale: The wavelength of its largest swirls. The smallest have an eighth of it. Default 1.
        restitution: The share of its speed into the geometry with which a particle comes back. There is no friction. Default 0.5.
        seed: Picks the emitters' scatter and the turbulence. Default 0.
        look: How a picture shows them. Smoke is soft, shadows itself, and fades with age. `radius` sizes either. Default
                'spheres'.
        cross_section: The area that a new particle of smoke blocks. By default it makes the plume thick.
        dt: The time of one step. Needed unless a preset gives it.
        steps: How many steps to take, or with `frames` how many before each. By default 1, or a preset's own.
        frames: Gives this many states, one for every `steps` steps: along a first axis of the columns, or as a film of up to
                max-frames.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: mesh, scene, instances, transform, color, split, transforms, parts, plate, animation, store, ttl,
                priority, timeout, camera, cameras, width, height, shading, samples, bounces, denoise, material, variant,
                backfaces, environment, environment_strength, environment_rotation, lights, ground, background, exposure, tone,
                edges, passes, depth_scale, turn, fps, volume, spacing, origin, axes, affine, transfer, volume_mode, window,
                volume_light, volume_step, points, colors, radius, clip, scalars, colormap, range, compression, quality.
        Returns:
            positions (float64): ... x N x 3. Of the living, in the order of their making. With `frames`, NaN fills each frame of
                each column.
            velocities (float64): ... x N x 3. At the same time.
            ages (float64): ... x N. The time since each set off.
            lifetimes (float64): ... x N. The age at which each goes. It need be sent back only if they differ.
            time (float64): A number or F. Of the state.
        """
        return self._job('simulate/particles', 'json', locals())

    def simulate_water(self, *, preset: Literal['drop', 'rain', 'slits'] | None = None, heights: Array = None,
            velocities: Array = None, obstacles: Array = None, resolution: Array = None, spacing: float | None = None,
            speed: float | None = None, damping: float | None = None, drops: Sequence[Object] | None = None,
            rain: float | None = None, seed: int | None = None, time: float | None = None, dt: float | None = None,
            steps: int | None = None, frames: int | None = None,
            format: Literal['json', 'npz', 'png', 'zip', 'stl', 'ply', 'obj', 'glb', 'jpeg', 'webp'] | None = None,
            fields: Sequence[Literal['heights', 'velocities', 'time', 'vertices', 'faces']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None, timeout: float | None = None,
            camera: Object | None = None, cameras: Sequence[Object] | None = None, width: int | None = None,
            height: int | None = None, shading: Literal['studio', 'flat', 'path'] | None = None, samples: int | None = None,
            bounces: int | None = None, denoise: bool | None = None, material: Object | None = None, variant: str | None = None,
            backfaces: Literal['file', 'show'] | None = None, environment: Any = None, environment_strength: float | None = None,
            environment_rotation: float | None = None, lights: Literal['file'] | Sequence[Object] | None = None,
            ground: Literal['none', 'shadow'] | None = None, background: Any = None, exposure: float | None = None,
            tone: Literal['neutral', 'none'] | None = None,
            edges: Literal['none', 'outline', 'wireframe', True, False] | None = None,
            passes: Sequence[Literal['color', 'depth', 'normal', 'instance', 'label', 'triangle', 'radiance', 'alpha', 'albedo', 'shading_normal', 'uv', 'value', 'flow', 'boxes', 'visible_fraction']] | None = None,
            depth_scale: float | None = None, turn: bool | None = None, fps: float | None = None, volume: Array = None,
            origin: Array = None, axes: Literal['xyz', 'zyx'] | None = None, affine: Array = None, transfer: Array = None,
            volume_mode: Literal['composite', 'max', 'slice'] | None = None, window: Array = None,
            volume_light: Literal['surface', 'shadowed', 'soft'] | None = None, volume_step: float | None = None,
            points: Array = None, colors: Array = None, radius: float | None = None, clip: Array = None, scalars: Array = None,
            colormap: Literal['viridis', 'plasma', 'inferno', 'magma', 'turbo', 'coolwarm', 'jet', 'grey', 'gray'] | None = None,
            range: Array = None, compression: Literal['fast', 'best'] | None = None, quality: int | None = None) -> Outcome:
        """Move waves on a grid of water. Solves the wave equation to second order. Edges and obstacles reflect. Gives the new state,
        or its surface as a mesh or a picture.

        preset: A ready start, with defaults for the other parameters. A state that is given replaces its own.
        heights: H x W. Cell [row, col] lies at (col, rows - 1 - row) x spacing. By default the water is level.
        velocities: H x W. How fast each height rises. By default 0.
        obstacles: H x W. Not 0 where a cell is solid. Waves reflect off it, and its height is 0.
        resolution: Rows and columns, or one for both, if no array gives them. A preset has 256.
        spacing: The side of a cell. Default 1.
        speed: Of the waves. Default 1.
        damping: The rate at which velocities decay. Waves fade as exp(-damping x time / 2). Default 0.
        drops: Each is a bump at `position` [x, y] (the middle), of `radius` (5 spacings) and `height` (its radius). It falls at
                its `time`, or else before the first step. Keys: position, radius, height, time.
        rain: Drops in each unit of time, at random places. Default 0.
        seed: Picks those places. Default 0.
        time: Of the state that is given. Default 0.
        dt: The time of one step: at most spacing / (speed x sqrt 2), and by default spacing / (2 speed).
        steps: How many steps to take, or with `frames` how many before each. By default 1, or a preset's own.
        frames: Gives this many states, one for every `steps` steps: along a first axis of the columns, or as a film of up to
                max-frames.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        store: Keep the mesh, and answer with its record.
        As for `render`: ttl, priority, timeout, camera, cameras, width, height, shading, samples, bounces, denoise, material,
                variant, backfaces, environment, environment_strength, environment_rotation, lights, ground, background, exposure,
                tone, edges, passes, depth_scale, turn, fps, volume, origin, axes, affine, transfer, volume_mode, window,
                volume_light, volume_step, points, colors, radius, clip, scalars, colormap, range, compression, quality.
        Returns:
            heights (float32): ... x H x W. Of the surface.
            velocities (float32): ... x H x W. How fast each rises.
            time (float64): A number or F. Only rain and timed drops depend on it.
            vertices (float64): V x 3. The positions.
            faces (int32): F x 3. The triangles' vertices, anticlockwise seen from outside.
        """
        return self._job('simulate/water', 'json', locals())

    def slice(self, *, normal: Array = None, heights: Array, mesh: Mesh = None, scene: str | None = None,
            instances: Sequence[Object] | None = None, transform: Object | None = None, color: str | None = None,
            split: Literal['parts'] | None = None, transforms: Array = None, parts: Array = None, plate: str | int | None = None,
            animation: str | int | None = None, time: float | None = None, format: Literal['json', 'npz', 'svg'] | None = None,
            fields: Sequence[Literal['points', 'loop_starts', 'loop_plane', 'closed', 'area', 'warning']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None,
            timeout: float | None = None) -> Outcome:
        """Cut the geometry with parallel planes. A closed mesh gives closed loops, also through vertices and along flat faces, where
        the cut is the one just above the plane.

        normal: Of the planes. Its length does not matter. Default [0, 0, 1].
        heights: Required. N. Each plane's distance from zero along the normal, in any order.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: mesh, scene, instances, transform, color, split, transforms, parts, plate, animation, time, store, ttl,
                priority, timeout.
        Returns:
            points (float64): P x 3. Loop after loop. Seen from where the normal points, outlines run anticlockwise and holes
                clockwise.
            loop_starts (int32): S. Each loop's first point, and then the number of points.
            loop_plane (int32): L. Each loop's place in `heights`, rising.
            closed (bool): L. Whether its last point leads back to its first, which is not repeated.
            area (float64): N. Within each plane's closed loops, with holes taken off.
            warning: Given if areas and directions cannot be trusted, with the reason.
        """
        return self._job('slice', 'json', locals())

    def tessellate_heightfield(self, *, heights: Array = None, spacing: Array = None, origin: Array = None, nodata: Any = None,
            encoding: Literal['terrain-rgb', 'terrarium'] | None = None, formula: str | None = None, domain: Array = None,
            resolution: Array = None, z_scale: float | None = None, tolerance: float | None = None,
            error: Literal['absolute', 'relative'] | None = None, max_triangles: int | None = None,
            lock_border: bool | None = None, base: float | None = None,
            format: Literal['json', 'npz', 'png', 'zip', 'stl', 'ply', 'obj', 'glb', 'exr', 'jpeg', 'webp'] | None = None,
            fields: Sequence[Literal['max_error', 'warning', 'vertices', 'faces']] | None = None, store: bool | None = None,
            ttl: float | None = None, priority: int | None = None, timeout: float | None = None, camera: Object | None = None,
            cameras: Sequence[Object] | None = None, width: int | None = None, height: int | None = None,
            shading: Literal['studio', 'flat', 'path'] | None = None, samples: int | None = None, bounces: int | None = None,
            seed: int | None = None, denoise: bool | None = None, material: Object | None = None, variant: str | None = None,
            backfaces: Literal['file', 'show'] | None = None, environment: Any = None, environment_strength: float | None = None,
            environment_rotation: float | None = None, lights: Literal['file'] | Sequence[Object] | None = None,
            ground: Literal['none', 'shadow'] | None = None, background: Any = None, exposure: float | None = None,
            tone: Literal['neutral', 'none'] | None = None,
            edges: Literal['none', 'outline', 'wireframe', True, False] | None = None,
            passes: Sequence[Literal['color', 'depth', 'normal', 'instance', 'label', 'triangle', 'radiance', 'alpha', 'albedo', 'shading_normal', 'uv', 'value', 'flow', 'boxes', 'visible_fraction']] | None = None,
            depth_scale: float | None = None, frames: int | None = None, turn: bool | None = None, fps: float | None = None,
            volume: Array = None, axes: Literal['xyz', 'zyx'] | None = None, affine: Array = None, transfer: Array = None,
            volume_mode: Literal['composite', 'max', 'slice'] | None = None, window: Array = None,
            volume_light: Literal['surface', 'shadowed', 'soft'] | None = None, volume_step: float | None = None,
            points: Array = None, colors: Array = None, radius: float | None = None, clip: Array = None, scalars: Array = None,
            colormap: Literal['viridis', 'plasma', 'inferno', 'magma', 'turbo', 'coolwarm', 'jet', 'grey', 'gray'] | None = None,
            range: Array = None, compression: Literal['fast', 'best'] | None = None, quality: int | None = None) -> Outcome:
        """Mesh a raster or a formula with as few triangles as a tolerance allows. Refines a Delaunay triangulation of the samples
        until none is further from it than the tolerance, or until max_triangles.

        heights: H x W or H x W x C. A raster with north up, at least 2 x 2. NaN, infinity and transparent pixels are holes.
        spacing: Between a raster's samples along x and y, or one for both. Default: a GeoTIFF's own, or 1.
        origin: The x and y of the first sample of a raster's last row. Default: a GeoTIFF's own, or [0, 0].
        nodata: The height that marks a hole in a raster, before z_scale. It may be "nan".
        encoding: How a colour image holds heights.
        formula: In x and y, in place of a raster. Where it is not finite is a hole.
        domain: Where a formula is sampled: [x0, y0, x1, y1].
        resolution: A formula's samples along x and y, both ends included, or one for both. Default 513.
        z_scale: Multiplies the heights. tolerance and base apply after it. Default 1.
        tolerance: The most error at any sample. Default: 0.001 of the range of heights, or a relative 0.001; a thousandth of that
                with max_triangles.
        error: relative is |mesh - true| / (|true| + 1). Default 'absolute'.
        max_triangles: Stop here even if the tolerance is not met. The base's triangles count.
        lock_border: Keep every sample of the border, so that tiles which share it meet.
        base: Close the mesh into a solid, this thick under the lowest sample.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        store: Keep the mesh, and answer with its record.
        As for `render`: ttl, priority, timeout, camera, cameras, width, height, shading, samples, bounces, seed, denoise,
                material, variant, backfaces, environment, environment_strength, environment_rotation, lights, ground, background,
                exposure, tone, edges, passes, depth_scale, frames, turn, fps, volume, axes, affine, transfer, volume_mode,
                window, volume_light, volume_step, points, colors, radius, clip, scalars, colormap, range, compression, quality.
        Returns:
            max_error (float64): The largest error at any sample. For a file or a stored mesh, a bound that includes its rounding
                to float32.
            warning: Given if STL's rounding takes the error past the tolerance.
            vertices (float64): V x 3. The positions.
            faces (int32): F x 3. The triangles' vertices, anticlockwise seen from outside.
        """
        return self._job('tessellate/heightfield', 'json', locals())

    def tessellate_isosurface(self, *, volume: Array = None, spacing: Array = None, origin: Array = None,
            axes: Literal['xyz', 'zyx'] | None = None, affine: Array = None, formula: str | None = None, domain: Array = None,
            resolution: Array = None, level: float | None = None, inside: Literal['below', 'above'] | None = None,
            close: bool | None = None,
            format: Literal['json', 'npz', 'png', 'zip', 'stl', 'ply', 'obj', 'glb', 'exr', 'jpeg', 'webp'] | None = None,
            fields: Sequence[Literal['vertices', 'faces']] | None = None, store: bool | None = None, ttl: float | None = None,
            priority: int | None = None, timeout: float | None = None, camera: Object | None = None,
            cameras: Sequence[Object] | None = None, width: int | None = None, height: int | None = None,
            shading: Literal['studio', 'flat', 'path'] | None = None, samples: int | None = None, bounces: int | None = None,
            seed: int | None = None, denoise: bool | None = None, material: Object | None = None, variant: str | None = None,
            backfaces: Literal['file', 'show'] | None = None, environment: Any = None, environment_strength: float | None = None,
            environment_rotation: float | None = None, lights: Literal['file'] | Sequence[Object] | None = None,
            ground: Literal['none', 'shadow'] | None = None, background: Any = None, exposure: float | None = None,
            tone: Literal['neutral', 'none'] | None = None,
            edges: Literal['none', 'outline', 'wireframe', True, False] | None = None,
            passes: Sequence[Literal['color', 'depth', 'normal', 'instance', 'label', 'triangle', 'radiance', 'alpha', 'albedo', 'shading_normal', 'uv', 'value', 'flow', 'boxes', 'visible_fraction']] | None = None,
            depth_scale: float | None = None, frames: int | None = None, turn: bool | None = None, fps: float | None = None,
            transfer: Array = None, volume_mode: Literal['composite', 'max', 'slice'] | None = None, window: Array = None,
            volume_light: Literal['surface', 'shadowed', 'soft'] | None = None, volume_step: float | None = None,
            points: Array = None, colors: Array = None, radius: float | None = None, clip: Array = None, scalars: Array = None,
            colormap: Literal['viridis', 'plasma', 'inferno', 'magma', 'turbo', 'coolwarm', 'jet', 'grey', 'gray'] | None = None,
            range: Array = None, compression: Literal['fast', 'best'] | None = None, quality: int | None = None) -> Outcome:
        """Mesh the surface on which a volume or a formula equals a level. Marching cubes, with shared vertices and outward faces.
        The mesh is open only where the surface leaves the grid, unless `close` is given, and empty if the level is never crossed.

        volume: I x J x K. Samples on a grid, at least 2 along each axis. A NaN is outside.
        formula: In x, y and z, in place of a volume.
        domain: Where a formula is sampled: [x0, y0, z0, x1, y1, z1].
        resolution: A formula's samples along x, y and z, both ends included; or one for all. Default 128.
        level: The value on the surface. Default 0.
        inside: The side of the level that the faces turn away from: below for distances, above for densities. Default 'below'.
        close: Caps the surface where it leaves the grid, half a step beyond the outer samples. Default False.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        store: Keep the mesh, and answer with its record.
        As for `render`: spacing, origin, axes, affine, ttl, priority, timeout, camera, cameras, width, height, shading, samples,
                bounces, seed, denoise, material, variant, backfaces, environment, environment_strength, environment_rotation,
                lights, ground, background, exposure, tone, edges, passes, depth_scale, frames, turn, fps, transfer, volume_mode,
                window, volume_light, volume_step, points, colors, radius, clip, scalars, colormap, range, compression, quality.
        Returns:
            vertices (float64): V x 3. The positions.
            faces (int32): F x 3. The triangles' vertices, anticlockwise seen from outside.
        """
        return self._job('tessellate/isosurface', 'json', locals())

    def tessellate_simplify(self, *, max_triangles: int | None = None, tolerance: float | None = None, smooth: int | None = None,
            min_shell: float | None = None, mesh: Mesh = None, parts: Array = None, plate: str | int | None = None,
            animation: str | int | None = None, time: float | None = None,
            format: Literal['json', 'npz', 'png', 'zip', 'stl', 'ply', 'obj', 'glb', 'exr', 'jpeg', 'webp'] | None = None,
            fields: Sequence[Literal['max_error', 'dropped_shells', 'warning', 'vertices', 'faces']] | None = None,
            store: bool | None = None, ttl: float | None = None, priority: int | None = None, timeout: float | None = None,
            camera: Object | None = None, cameras: Sequence[Object] | None = None, width: int | None = None,
            height: int | None = None, shading: Literal['studio', 'flat', 'path'] | None = None, samples: int | None = None,
            bounces: int | None = None, seed: int | None = None, denoise: bool | None = None, material: Object | None = None,
            variant: str | None = None, backfaces: Literal['file', 'show'] | None = None, environment: Any = None,
            environment_strength: float | None = None, environment_rotation: float | None = None,
            lights: Literal['file'] | Sequence[Object] | None = None, ground: Literal['none', 'shadow'] | None = None,
            background: Any = None, exposure: float | None = None, tone: Literal['neutral', 'none'] | None = None,
            edges: Literal['none', 'outline', 'wireframe', True, False] | None = None,
            passes: Sequence[Literal['color', 'depth', 'normal', 'instance', 'label', 'triangle', 'radiance', 'alpha', 'albedo', 'shading_normal', 'uv', 'value', 'flow', 'boxes', 'visible_fraction']] | None = None,
            depth_scale: float | None = None, frames: int | None = None, turn: bool | None = None, fps: float | None = None,
            volume: Array = None, spacing: Array = None, origin: Array = None, axes: Literal['xyz', 'zyx'] | None = None,
            affine: Array = None, transfer: Array = None, volume_mode: Literal['composite', 'max', 'slice'] | None = None,
            window: Array = None, volume_light: Literal['surface', 'shadowed', 'soft'] | None = None,
            volume_step: float | None = None, points: Array = None, colors: Array = None, radius: float | None = None,
            clip: Array = None, scalars: Array = None,
            colormap: Literal['viridis', 'plasma', 'inferno', 'magma', 'turbo', 'coolwarm', 'jet', 'grey', 'gray'] | None = None,
            range: Array = None, compression: Literal['fast', 'best'] | None = None, quality: int | None = None) -> Outcome:
        """Reduce a mesh's triangles, smooth it, or drop its small shells. A closed mesh stays closed. Open borders, parts, colours,
        materials and UVs are kept, and the error is measured both ways.

        max_triangles: The most triangles that the result may have. It comes before tolerance.
        tolerance: The most that max_error may be, in the mesh's units.
        smooth: Passes of smoothing, which keep each shell's volume. Default 0.
        min_shell: Drop the shells that have less than this share of the area. Default 0.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        store: Keep the mesh, and answer with its record.
        As for `render`: mesh, parts, plate, animation, time, ttl, priority, timeout, camera, cameras, width, height, shading,
                samples, bounces, seed, denoise, material, variant, backfaces, environment, environment_strength,
                environment_rotation, lights, ground, background, exposure, tone, edges, passes, depth_scale, frames, turn, fps,
                volume, spacing, origin, axes, affine, transfer, volume_mode, window, volume_light, volume_step, points, colors,
                radius, clip, scalars, colormap, range, compression, quality.
        Returns:
            max_error (float64): The largest distance found from the result to the shells that were kept, or from those to it.
            dropped_shells (int64): By min_shell.
            warning: Given if something had to yield to max_triangles.
            vertices (float64): V x 3. The positions.
            faces (int32): F x 3. The triangles' vertices, anticlockwise seen from outside.
        """
        return self._job('tessellate/simplify', 'json', locals())

    def tessellate_subdivision(self, *, scheme: Literal['catmull-clark', 'loop', 'bilinear'] | None = None,
            levels: int | None = None, creases: Array = None, limit: bool | None = None, weld: bool | None = None,
            displacement: Array = None, displacement_scale: float | None = None, displacement_midlevel: float | None = None,
            mesh: Mesh = None, parts: Array = None, plate: str | int | None = None, animation: str | int | None = None,
            time: float | None = None,
            format: Literal['json', 'npz', 'png', 'zip', 'stl', 'ply', 'obj', 'glb', 'exr', 'jpeg', 'webp'] | None = None,
            fields: Sequence[Literal['vertices', 'faces']] | None = None, store: bool | None = None, ttl: float | None = None,
            priority: int | None = None, timeout: float | None = None, camera: Object | None = None,
            cameras: Sequence[Object] | None = None, width: int | None = None, height: int | None = None,
            shading: Literal['studio', 'flat', 'path'] | None = None, samples: int | None = None, bounces: int | None = None,
            seed: int | None = None, denoise: bool | None = None, material: Object | None = None, variant: str | None = None,
            backfaces: Literal['file', 'show'] | None = None, environment: Any = None, environment_strength: float | None = None,
            environment_rotation: float | None = None, lights: Literal['file'] | Sequence[Object] | None = None,
            ground: Literal['none', 'shadow'] | None = None, background: Any = None, exposure: float | None = None,
            tone: Literal['neutral', 'none'] | None = None,
            edges: Literal['none', 'outline', 'wireframe', True, False] | None = None,
            passes: Sequence[Literal['color', 'depth', 'normal', 'instance', 'label', 'triangle', 'radiance', 'alpha', 'albedo', 'shading_normal', 'uv', 'value', 'flow', 'boxes', 'visible_fraction']] | None = None,
            depth_scale: float | None = None, frames: int | None = None, turn: bool | None = None, fps: float | None = None,
            volume: Array = None, spacing: Array = None, origin: Array = None, axes: Literal['xyz', 'zyx'] | None = None,
            affine: Array = None, transfer: Array = None, volume_mode: Literal['composite', 'max', 'slice'] | None = None,
            window: Array = None, volume_light: Literal['surface', 'shadowed', 'soft'] | None = None,
            volume_step: float | None = None, points: Array = None, colors: Array = None, radius: float | None = None,
            clip: Array = None, scalars: Array = None,
            colormap: Literal['viridis', 'plasma', 'inferno', 'magma', 'turbo', 'coolwarm', 'jet', 'grey', 'gray'] | None = None,
            range: Array = None, compression: Literal['fast', 'best'] | None = None, quality: int | None = None) -> Outcome:
        """Subdivide a mesh by Catmull-Clark, Loop or bilinear rules. Follows OpenSubdiv, with its edge-only boundaries. Edges of
        more than two faces stay sharp. Parts, colours, materials and UVs carry over.

        scheme: catmull-clark and bilinear split the file's own polygons into quads; loop splits its triangles. Default
                'catmull-clark'.
        levels: Each makes four times as many faces. Default 1.
        creases: N x 3. Rows of an edge's two vertices and its sharpness: the levels that it stays sharp for, from 0. 10 or more
                is for ever.
        limit: Move the last level's vertices onto the limit surface.
        weld: First join the vertices of open edges that lie at the same place, as an STL file's do. Default True.
        displacement: H x W or H x W x C. How far each vertex moves along its normal: a formula in x, y and z, or an image (an
                array) that is read through the mesh's UVs. 8- and 16-bit images run from 0 to 1.
        displacement_scale: Multiplies the displacement. Default 1.
        displacement_midlevel: The value that leaves a vertex where it is; taken off before the scale. Default 0.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        store: Keep the mesh, and answer with its record.
        As for `render`: mesh, parts, plate, animation, time, ttl, priority, timeout, camera, cameras, width, height, shading,
                samples, bounces, seed, denoise, material, variant, backfaces, environment, environment_strength,
                environment_rotation, lights, ground, background, exposure, tone, edges, passes, depth_scale, frames, turn, fps,
                volume, spacing, origin, axes, affine, transfer, volume_mode, window, volume_light, volume_step, points, colors,
                radius, clip, scalars, colormap, range, compression, quality.
        Returns:
            vertices (float64): V x 3. The positions.
            faces (int32): F x 3. The triangles' vertices, anticlockwise seen from outside.
        """
        return self._job('tessellate/subdivision', 'json', locals())

    def visibility(self, *, points: Array, normals: Array = None, directions: Array = None, targets: Array = None,
            weights: Array = None, offset: float | None = None, groups: Array = None, mask: Array = None,
            from_surface: bool | None = None, radius: float | None = None, mesh: Mesh = None, scene: str | None = None,
            instances: Sequence[Object] | None = None, transform: Object | None = None, color: str | None = None,
            split: Literal['parts'] | None = None, transforms: Array = None, parts: Array = None, plate: str | int | None = None,
            animation: str | int | None = None, time: float | None = None, format: Literal['json', 'npz'] | None = None,
            fields: Sequence[Literal['visible']] | None = None, store: bool | None = None, ttl: float | None = None,
            priority: int | None = None, timeout: float | None = None) -> Outcome:
        """Sum what each point can see. Every point against every direction or target, for sun hours, sky view and viewsheds. The
        rays are made and summed on the device.

        points: Required. N x 3. Where to look from.
        normals: N x 3. One for each point, of any length but zero. Only what is in front of it then counts.
        directions: K x 3. Towards the sun or the sky, of any length but zero.
        targets: K x 3. In place of directions: points to look at.
        weights: K. One for each direction or target; all 1 by default.
        offset: How far from its point a ray starts: along the normal, or without normals along the ray. The surface that a point
                or a target lies on never blocks, so it is needed only for points that lie roughly on one.
        groups: I. 32 bits for each instance, by default all set.
        mask: N or N x K. A ray hits only the instances whose groups share a bit with its mask. Give 32 bits for all the rays, or
                for each point, or N x K for each ray, or 1 x K.
        from_surface: The surface that a point lies on does not block its rays. Default True.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: radius, mesh, scene, instances, transform, color, split, transforms, parts, plate, animation, time,
                store, ttl, priority, timeout.
        Returns:
            visible (float32): N. For each point, the sum of the weights of what it sees.
        """
        return self._job('visibility', 'json', locals())


class Routes:
    def _route(self, method: str, path: str, format: str | None, arguments: Object) -> Result:
        raise NotImplementedError

    def health(self) -> Result:
        """Whether the daemon is alive."""
        return self._route('GET', '/healthz', None, locals())

    def metrics(self) -> Result:
        """Counters and gauges for Prometheus."""
        return self._route('GET', '/metrics', None, locals())

    def readiness(self) -> Result:
        """Whether it can run jobs. 503 while it stops, and from the moment that a device is lost."""
        return self._route('GET', '/readyz', None, locals())

    def upload_array(self, *, array: Array, series: int | None = None, timepoint: int | None = None, affine: Array = None,
            ttl: float | None = None) -> Result:
        """Upload an array. Its id then stands for it in any array parameter. Ids and expiry are as for meshes.

        array: Required. Usually the body itself: an npy, an image, a GeoTIFF, a JSON list, or a scan as NIfTI, NRRD, DICOM or a
                zip of DICOM files.
        series: Which series of a DICOM zip to read, as numbered in the error that lists them.
        timepoint: Which volume along a scan's fourth axis to read. Default 0.
        affine: 4 x 4. From the index [i, j, k] to the world, in place of any that the file has.
        As for `render`: ttl.
        """
        return self._route('POST', '/v1/arrays', None, locals())

    def list_arrays(self, *, limit: int | None = None, after: str | None = None) -> Result:
        """List the arrays, by id.

        limit: The most that a page holds. Default 100.
        after: The `next` of the page before.
        """
        return self._route('GET', '/v1/arrays', None, locals())

    def get_array(self, id: Any, *, format: Literal['json', 'npy'] | None = None) -> Result:
        """Describe or download an array.

        format: `json` gives the record, and `npy` the array itself. Default 'json'.
        """
        return self._route('GET', '/v1/arrays/{id}', None, locals())

    def delete_array(self, id: Any) -> Result:
        """Delete an array. 409 while a job uses it."""
        return self._route('DELETE', '/v1/arrays/{id}', None, locals())

    def list_canvases(self) -> Result:
        """List the canvases."""
        return self._route('GET', '/v1/canvases', None, locals())

    def get_canvas(self, name: Any) -> Result:
        """Describe a canvas."""
        return self._route('GET', '/v1/canvases/{name}', None, locals())

    def delete_canvas(self, name: Any) -> Result:
        """Drop a canvas. It waits for the calls that came before it."""
        return self._route('DELETE', '/v1/canvases/{name}', None, locals())

    def canvases(self, name: Any, *, width: int | None = None, height: int | None = None, particles: int | None = None,
            seed: int | None = None, rectangle: Array = None, threshold: int | None = None, fade: float | None = None,
            attraction: float | None = None, min_gradient: float | None = None, swirl_weight: float | None = None,
            camera_weight: float | None = None, acceleration: float | None = None, damping: float | None = None,
            speed: float | None = None, lifetime: int | None = None, priority: int | None = None,
            timeout: float | None = None) -> Result:
        """Make a flow canvas. A grid on which particles ride a swirl and are drawn to the dark shapes in camera frames. It replaces
        any canvas of that name.

        width: In cells, up to max-image-side. Default 384.
        height: In cells, up to max-image-side. Default 216.
        particles: How many; by default one for every 25 cells.
        seed: Decides where particles start, and their first ages. Default 0.
        rectangle: The left, top, right and bottom cells of the outline that the swirl follows, clockwise; by default the middle
                third.
        threshold: A pixel whose R + G + B is less is dark, and sets its cell's level to 1. Default 500.
        fade: What any other pixel takes from its cell's level. Default 0.05.
        attraction: The camera force is this over the level's gradient. Below 0, dark shapes repel. Default 0.01.
        min_gradient: A gradient no steeper than this gives no force. Default 0.011.
        swirl_weight: The swirl's share of the force. Below 0, it turns anticlockwise. Default 0.5.
        camera_weight: The camera force's share. Default 0.5.
        acceleration: How much of the force a step adds to a particle's velocity. Default 0.5.
        damping: What the velocity is then multiplied by. Default 0.9.
        speed: How much of the velocity a step adds to the particle's place. Default 0.5.
        lifetime: Steps until a particle starts again. Default 100.
        As for `render`: priority, timeout.
        """
        return self._route('PUT', '/v1/canvases/{name}', None, locals())

    def canvases_step(self, name: Any, *, frame: Array = None, steps: int | None = None,
            view: Literal['particles', 'level', 'force', 'camera'] | None = None, scale: int | None = None,
            compression: Literal['fast', 'best'] | None = None, quality: int | None = None,
            format: Literal['png', 'json', 'npz', 'jpeg', 'webp'] | None = None,
            fields: Sequence[Literal['level', 'force', 'particles', 'swirl', 'ages', 'colors']] | None = None,
            priority: int | None = None, timeout: float | None = None) -> Result:
        """Show a canvas a frame, and move its particles. Takes the frame if there is one, runs the steps, and answers with a view or
        with the arrays. A call that fails changes nothing.

        frame: H x W or H x W x 1 or H x W x 2 or H x W x 3 or H x W x 4. A camera frame of any size, grey or RGB, from 0 to 255
                or as uint16. Alpha is ignored.
        steps: To run after the frame is taken. Default 1.
        view: What a picture shows. Default 'particles'.
        scale: Pixels of the picture to a cell's side. Default 1.
        format: Of the reply. Default 'png'.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: compression, quality, priority, timeout.
        Returns:
            level (float32): H x W. From 0 to 1.
            force (float32): H x W x 2. The total force of the last step: x to the right, y down.
            particles (float32): N x 4. Each one's x and y in cells, and its velocity.
            swirl (float32): On request. H x W x 2. As it was solved when the canvas was made.
            ages (int32): On request. N. Steps since each particle started.
            colors (uint8): On request. N x 4. Each particle's RGBA; zeros before the first frame.
        """
        return self._route('POST', '/v1/canvases/{name}/step', 'png', locals())

    def list_jobs(self, *, limit: int | None = None, after: str | None = None,
            state: Literal['queued', 'running', 'done', 'failed', 'cancelled'] | None = None) -> Result:
        """List the asynchronous jobs, newest first.

        limit: The most that a page holds. Default 100.
        after: The `next` of the page before.
        state: Only the jobs in this state.
        """
        return self._route('GET', '/v1/jobs', None, locals())

    def get_job(self, id: Any, *, wait: float | None = None) -> Result:
        """Describe a job, or wait for it.

        wait: Hold the reply until the job ends, for at most this many seconds. Default 0.
        """
        return self._route('GET', '/v1/jobs/{id}', None, locals())

    def delete_job(self, id: Any) -> Result:
        """Cancel a job, or drop one that has ended."""
        return self._route('DELETE', '/v1/jobs/{id}', None, locals())

    def get_job_result(self, id: Any) -> Result:
        """Fetch what the job would have answered. That is its problem document if it failed, and 409 until it ends."""
        return self._route('GET', '/v1/jobs/{id}/result', None, locals())

    def sign_link(self, *, url: str, ttl: float | None = None) -> Result:
        """Sign a link to one picture. Anyone who has the link can GET that picture with no token, until it expires, or the key or
        its scene is changed.

        url: Required. The path and query of the picture: /v1/render?mesh=ID&width=256.
        ttl: Seconds until the link expires. Default 3600.
        """
        return self._route('POST', '/v1/links', None, locals())

    def upload_mesh(self, *, vertices: Array = None, faces: Array = None, colors: Array = None,
            up: Literal['file', 'x', 'y', 'z'] | None = None, tolerance: float | None = None, ttl: float | None = None) -> Result:
        """Upload a mesh. The body is a mesh file, or `vertices` and `faces` as JSON or npz. The id is the file's SHA-256, gzip and
        multipart taken off; `up` or `tolerance` gives it another. One that is there already gives 200, and keeps the later
        expiry.

        vertices: N x 3. In place of a mesh file. Without `faces` they are a point cloud.
        faces: M x K. Polygons, each of three or more vertex numbers.
        colors: C x L. With `vertices`: RGB or RGBA for each vertex or for each face, from 0 to 255 or from 0 to 1.
        up: The axis that is up, in place of the one that the file or its format says. Nothing is turned. Default 'file'.
        tolerance: For STEP: how far triangles may lie from the surfaces, in the file's unit. 0 is a 5,000th of each part's
                diagonal. Default 0.
        As for `render`: ttl.
        """
        return self._route('POST', '/v1/meshes', None, locals())

    def list_meshes(self, *, limit: int | None = None, after: str | None = None) -> Result:
        """List the meshes, by id.

        limit: The most that a page holds. Default 100.
        after: The `next` of the page before.
        """
        return self._route('GET', '/v1/meshes', None, locals())

    def get_mesh(self, id: Any, *, format: Literal['json', 'npz', 'stl', 'ply', 'obj', 'glb', 'source'] | None = None,
            parts: Array = None, plate: str | int | None = None, animation: str | int | None = None, time: float | None = None,
            transform: Object | None = None, up: Literal['x', 'y', 'z'] | None = None) -> Result:
        """Describe or download a mesh.

        format: `json` gives the record, `source` the file as it was uploaded, and any other the mesh itself. Default 'json'.
        transform: Moves the mesh, after any pose. Keys: scale, rotate, translate, matrix.
        up: Turns the mesh, last of all, so that this axis is up.
        As for `render`: parts, plate, animation, time.
        """
        return self._route('GET', '/v1/meshes/{id}', None, locals())

    def delete_mesh(self, id: Any) -> Result:
        """Delete a mesh. 409 while a scene or a job uses it."""
        return self._route('DELETE', '/v1/meshes/{id}', None, locals())

    def openapi(self) -> Result:
        """This document."""
        return self._route('GET', '/v1/openapi.json', None, locals())

    def list_scenes(self, *, limit: int | None = None, after: str | None = None) -> Result:
        """List the scenes, by name.

        limit: The most that a page holds. Default 100.
        after: The `next` of the page before.
        """
        return self._route('GET', '/v1/scenes', None, locals())

    def put_scene(self, name: Any, *, instances: Sequence[Object], camera: Object | None = None) -> Result:
        """Make or replace a scene.

        instances: Required. Stored meshes, and where each stands. Keys: mesh, transform, color, material, label, animation, time.
        camera: For jobs that give none. Keys: eye, target, up, azimuth, elevation, distance, pose, projection, fov, focal_length,
                film, intrinsics, distortion, height, aperture, focus.
        """
        return self._route('PUT', '/v1/scenes/{name}', None, locals())

    def get_scene(self, name: Any) -> Result:
        """Fetch a scene. In the form that PUT takes."""
        return self._route('GET', '/v1/scenes/{name}', None, locals())

    def delete_scene(self, name: Any) -> Result:
        """Delete a scene. Its meshes stay."""
        return self._route('DELETE', '/v1/scenes/{name}', None, locals())

    def put_scene_camera(self, name: Any, *, eye: Array = None, target: Array = None, up: Array = None,
            azimuth: float | None = None, elevation: float | None = None, distance: float | None = None, pose: Array = None,
            projection: Literal['perspective', 'orthographic'] | None = None, fov: float | None = None,
            focal_length: float | None = None, film: Array = None, intrinsics: Array = None, distortion: Array = None,
            height: float | None = None, aperture: float | None = None, focus: float | None = None) -> Result:
        """Set a scene's camera.

        eye: Where the camera stands.
        target: What it looks at and turns around. By default the centre of the geometry's bounds.
        up: Which way is up, and the axis of azimuth. By default the geometry's own.
        azimuth: Degrees around the geometry, anticlockwise seen from above; 0 looks from -y when up is z and from +z when up is
                y. When given, the fitted scale is the same at every azimuth. Otherwise the view is from 35 and is fitted tightly.
        elevation: Degrees above the horizon. By default 24 or, with no `distance`, up to 44 for flat geometry.
        distance: From the target. By default, where all the geometry fits.
        pose: Camera to world, 4 x 4, with OpenCV's axes: x right, y down, z forward. For render, N x 4 x 4 gives N views.
        projection: Whether rays spread from the eye or run parallel. Default 'perspective'.
        fov: The vertical field of view in degrees; 40 by default.
        focal_length: In the units of `film`.
        film: Its width and height; 36 x 24 by default. The picture is the largest crop of it that has the picture's shape.
        intrinsics: A calibrated lens, as an object or as OpenCV's 3 x 3 matrix; for render also N x 3 x 3. The first pixel's
                centre is (0, 0). When orthographic, fx and fy are pixels to a unit of length.
        distortion: OpenCV's k1, k2, p1, p2 and k3. The lens must not fold over within the picture.
        height: The length that an orthographic picture spans from top to bottom. By default all fits.
        aperture: The diameter of the lens, in the geometry's units, which blurs what is out of focus. By default 0.
        focus: The depth that is sharp, along the view axis. By default that of the target.
        """
        return self._route('PUT', '/v1/scenes/{name}/camera', None, locals())

    def put_instance_transform(self, name: Any, i: Any, *, scale: Array = None, rotate: Object | Sequence[Object] | None = None,
            translate: Array = None, matrix: Array = None) -> Result:
        """Move or rotate one instance. The transform replaces the one that it had.

        scale: Applied first. A negative one mirrors.
        rotate: Applied second: an axis and degrees (anticlockwise), a quaternion, or a list of these in order.
        translate: Applied last.
        matrix: 4 x 4. In place of the others: rows, for column vectors, the last one 0, 0, 0, 1.
        """
        return self._route('PUT', '/v1/scenes/{name}/instances/{i}/transform', None, locals())

    def status(self) -> Result:
        """The devices, the queue, the store and the limits."""
        return self._route('GET', '/v1/status', None, locals())

    def list_worlds(self) -> Result:
        """List the worlds."""
        return self._route('GET', '/v1/worlds', None, locals())

    def get_world(self, name: Any) -> Result:
        """Describe a world."""
        return self._route('GET', '/v1/worlds/{name}', None, locals())

    def delete_world(self, name: Any) -> Result:
        """Drop a world. It waits for the calls that came before it."""
        return self._route('DELETE', '/v1/worlds/{name}', None, locals())

    def worlds_step(self, name: Any, *, boxes: Array = None, ids: Array = None, groups: Array = None, masks: Array = None,
            margin: float | None = None, since: str | None = None, mesh: Mesh = None, scene: str | None = None,
            instances: Sequence[Object] | None = None, transform: Object | None = None, color: str | None = None,
            split: Literal['parts'] | None = None, transforms: Array = None, parts: Array = None, plate: str | int | None = None,
            animation: str | int | None = None, time: float | None = None, format: Literal['json', 'npz'] | None = None,
            fields: Sequence[Literal['step', 'count', 'added', 'removed', 'pairs']] | None = None, priority: int | None = None,
            timeout: float | None = None) -> Result:
        """Find the overlaps that began and ended. As broadphase, with all the boxes each time, but answered with the changes since
        the last step. Bodies are known by their ids, and may come and go. A call that fails changes nothing.

        boxes: N x 6 or N x 2 x 3. Min x, y, z and then max x, y, z. A side may be infinite: "inf" or "-inf" in JSON. Or give
                geometry, for the boxes of its instances.
        ids: N. A different int32 for each box. By default, its row.
        groups: N. 32 bits for each box, by default all set. Two boxes pair only if the groups of each meet the mask of the other.
        masks: N. 32 bits for each box, by default all set: the groups that it may pair with.
        margin: Added to every side of every box, so boxes pair across a gap of twice this. Default 0.
        since: The `step` of the last reply; any other is a 409. Without it the world starts afresh, and every pair is added.
        format: Of the reply. By default, columns come as arrays.
        fields: The columns to give, in place of the usual ones. Scalars always come.
        As for `render`: mesh, scene, instances, transform, color, split, transforms, parts, plate, animation, time, priority,
                timeout.
        Returns:
            step: An opaque token, for the next call's `since`.
            count (int32): How many pairs overlap now.
            added (int32): A x 2. The pairs that overlap now and did not before, in ascending order.
            removed (int32): R x 2. The pairs that did and no longer do, in ascending order.
            pairs (int32): On request. M x 2. All that overlap now, in ascending order.
        """
        return self._route('POST', '/v1/worlds/{name}/step', 'json', locals())
