"""Pairs of vectors that lie close together, without comparing all with all on large sets."""

import numpy as np
import torch

EXACT_UP_TO = 8192
CELL_SIZE = 512
CELLS_PER_VECTOR = 4
MOST_GUESTS = 2048
# Enough to connect any cluster, and a bound on memory when thousands of photos are alike.
PAIRS_PER_VECTOR = 16
BLOCK = 1024


def close_pairs(vectors: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Index pairs (n x 2) within `radius` of each other, and their distances, nearest first."""
    points = torch.from_numpy(vectors).float()
    pairs, distances = [torch.empty(0, 2, dtype=torch.long)], [torch.empty(0)]
    for members in _cells(points):
        cell = points[members]
        for start in range(0, len(cell), BLOCK):
            nearest = torch.cdist(cell[start : start + BLOCK], cell).topk(
                min(PAIRS_PER_VECTOR + 1, len(cell)), largest=False
            )
            row, rank = torch.nonzero(nearest.values <= radius, as_tuple=True)
            pairs.append(members[torch.stack([row + start, nearest.indices[row, rank]], 1)])
            distances.append(nearest.values[row, rank])
    unique, first = np.unique(np.sort(torch.cat(pairs).numpy()), axis=0, return_index=True)
    distance = torch.cat(distances).numpy()[first]
    order = np.argsort(distance, kind="stable")
    order = order[unique[order, 0] != unique[order, 1]]
    return unique[order], distance[order]


def _cells(points: torch.Tensor) -> list[torch.Tensor]:
    """Overlapping k-means cells: close vectors nearly always share one of their nearest few."""
    if len(points) <= EXACT_UP_TO:
        return [torch.arange(len(points))]
    centres = points[::CELL_SIZE].clone()
    for _ in range(3):
        owner = _nearest(points, centres, 1)[1][:, 0]
        counts = torch.bincount(owner, minlength=len(centres)).clamp(min=1)
        directions = torch.zeros_like(centres).index_add_(0, owner, points)
        # A plain mean shrinks towards the origin, where it is near everything and its cell swells.
        lengths = torch.zeros(len(centres)).index_add_(0, owner, points.norm(dim=1)) / counts
        centres = torch.nn.functional.normalize(directions) * lengths[:, None]
    distances, cells = _nearest(points, centres, CELLS_PER_VECTOR)
    distances[:, 0] = 0  # so that a cell lists its own vectors first, then its nearest guests
    order = torch.argsort(distances.flatten(), stable=True)
    order = order[torch.argsort(cells.flatten()[order], stable=True)]
    sizes, own = (torch.bincount(c.flatten(), minlength=len(centres)) for c in (cells, cells[:, 0]))
    members = (order // CELLS_PER_VECTOR).split(sizes.tolist())
    # A centre that mixes several classes is the second choice of nearly every vector.
    capped = (cell[: n + MOST_GUESTS] for cell, n in zip(members, own.tolist(), strict=True))
    result = []
    for cell in capped:
        # One that is still large is split again, unless its vectors are too alike to part.
        splits = 4 * CELL_SIZE * CELLS_PER_VECTOR < len(cell) < 0.75 * len(points)
        result += [cell[part] for part in _cells(points[cell])] if splits else [cell]
    return result


def _nearest(points: torch.Tensor, centres: torch.Tensor, count: int) -> list[torch.Tensor]:
    """Distances to the nearest centres, and their numbers."""
    found = [
        torch.cdist(block, centres).topk(count, largest=False) for block in points.split(BLOCK)
    ]
    return [torch.cat(column) for column in zip(*found, strict=True)]
