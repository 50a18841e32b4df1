// Random numbers that depend only on a key, the training step and the element's position, so a
// replayed graph draws new ones at each step.

typedef unsigned long long u64;

// The output function of SplitMix64 (Steele, Lea and Flood, 2014).
__device__ u64 mix(u64 z) {
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
  return z ^ (z >> 31);
}

// The middle of one of 2^23 cells: never 0 or 1.
__device__ float uniform(u64 key, u64 step, u64 position) {
  const u64 gamma = 0x9e3779b97f4a7c15ull;
  return ((mix(mix(key + step * gamma) + position * gamma) >> 41) + 0.5f) * 0x1p-23f;
}

extern "C" __global__ void draw(float* out, u64 count, u64 key, const u64* step, int normal) {
  u64 i = blockIdx.x * (u64)blockDim.x + threadIdx.x;
  if (i >= count) return;
  float value = uniform(key, step ? *step : 0, i);
  out[i] = normal ? normcdfinvf(value) : value;
}
