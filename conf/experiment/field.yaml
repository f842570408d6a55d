# @package _global_
# Ours: the recipe for one's own photos, and for the farm after them. See docs/new-farm.md.
defaults:
  - override /model: dinov2
