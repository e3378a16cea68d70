"""Wide 3x3 convolutions with fewer multiplications.

Winograd's method (Lavin and Gray, 2016) cuts the image into tiles, and moves each tile and each
kernel into a space where convolving is one product per value. Summed over channels, those products
are plain matrix multiplications.
"""
