int brightness(global const uchar4 *pixels, int2 size, int2 at) {
  at = clamp(at, (int2)(0), size - 1);
  uchar4 pixel = pixels[at.y * size.x + at.x];
  return (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8;
}

// The Sobel operator.
kernel void edges(global const uchar4 *pixels, int2 size, global uchar *strength) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (any(at >= size)) return;
  int2 slope = 0;
  for (int y = -1; y <= 1; y++) {
    for (int x = -1; x <= 1; x++) {
      int2 weight = (int2)(x * (2 - y * y), y * (2 - x * x));
      slope += weight * brightness(pixels, size, at + (int2)(x, y));
    }
  }
  strength[at.y * size.x + at.x] = min((abs(slope.x) + abs(slope.y)) / 2, 255u);
}
