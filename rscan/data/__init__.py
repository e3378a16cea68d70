"""Data sets, images and rendered words. Nothing here imports Paddle."""
