"""Pairs of vectors that lie close together, without comparing all with all on large sets."""

import numpy as np
import torch

EXACT_UP_TO = 8192
CELL_SIZE = 512
CELLS_PER_VECTOR = 4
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
        owner = _nearest(points, centres, 1)[:, 0]
        counts = torch.bincount(owner, minlength=len(centres)).clamp(min=1)
        directions = torch.zeros_like(centres).index_add_(0, owner, points)
        # A plain mean shrinks towards the origin, where it is near everything and its cell swells.
        lengths = torch.zeros(len(centres)).index_add_(0, owner, points.norm(dim=1)) / counts
        centres = torch.nn.functional.normalize(directions) * lengths[:, None]
    cells = _nearest(points, centres, CELLS_PER_VECTOR).flatten()
    members = torch.argsort(cells, stable=True) // CELLS_PER_VECTOR
    return list(members.split(torch.bincount(cells).tolist()))


def _nearest(points: torch.Tensor, centres: torch.Tensor, count: int) -> torch.Tensor:
    blocks = points.split(BLOCK)
    return torch.cat([torch.cdist(b, centres).topk(count, largest=False).indices for b in blocks])
