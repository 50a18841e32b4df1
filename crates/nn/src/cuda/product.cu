// A matrix product in f32 for shapes that are known when it is compiled, too small to fill a GPU
// with the usual tiles. Several warps share a tile, each taking a part of the inner dimension, and
// their sums are added in a fixed order.

constexpr int WARPS = 16;

// For each warp, a tile of up to 32 rows of 32 sums.
extern __shared__ float4 partial_sums[];

__device__ constexpr int parts(int whole, int part) { return (whole + part - 1) / part; }
__device__ constexpr int padded(int width) { return parts(width, 16) * 16; }
__device__ constexpr int larger(int a, int b) { return a > b ? a : b; }
__device__ constexpr int smaller(int a, int b) { return a < b ? a : b; }

// Four neighbours in a row.
struct alignas(16) Quad {
  float at[4];
};

// Padded rows. Past its last row, and past the last quad of a row, it reads as zeros.
template <int ROWS, int COLUMNS>
struct Matrix {
  float* first;

  __device__ float* row(int index) const { return first + index * padded(COLUMNS); }
  __device__ Quad& quad(int index, int column) const { return *(Quad*)(row(index) + column); }
  __device__ Quad read(int index, int column) const {
    return index < ROWS && column < COLUMNS ? quad(index, column) : Quad{};
  }
};

struct Ones {
  __device__ Quad read(int, int) const { return {1, 1, 1, 1}; }
};

// A warp's lanes form 4 rows of 8. Each sums `rows` rows of one quad, and `split` warps share a tile.
struct Tiling {
  int rows, split;
};

// The tiling that should take the fewest cycles. A warp's load of quads keeps the cache busy for 4
// cycles, which outlasts the arithmetic, and a lone warp waits about 150 for each round of loads.
__device__ constexpr Tiling best_tiling(int m, int n, int k, int blocks, int row_step) {
  Tiling best{};
  int least = 1 << 30;
  for (int rows = row_step; rows <= 8; rows += row_step) {
    for (int split = 1; split <= WARPS; split *= 2) {
      int tiles = parts(m, 4 * rows) * parts(n, 32), together = WARPS / split;
      int busy = smaller(tiles, together) * split;
      int summing = parts(parts(k, 4), split) * larger(150, busy * (rows + 4) * 4);
      int ending = busy * rows * 8 + parts(rows, split) * 400;
      int cycles = parts(tiles, blocks * together) * (summing + ending);
      if (cycles < least) least = cycles, best = {rows, split};
    }
  }
  return best;
}

enum Flip { NEITHER, LEFT, RIGHT };

// `BLOCKS` blocks, of which this is number `block`, multiply M x K by K x N, where the side `FLIP`
// is stored transposed. `consume(row, column, sums)` gets each quad of the result.
template <int M, int N, int K, Flip FLIP, int BLOCKS, class Left, class Right, class Consume>
__device__ void multiply(int block, Left left, Right right, Consume consume) {
  constexpr Tiling TILING = best_tiling(M, N, K, BLOCKS, FLIP == LEFT ? 4 : 1);
  constexpr int ROWS = TILING.rows, SPLIT = TILING.split, TOGETHER = WARPS / SPLIT;
  constexpr int ACROSS = parts(N, 32), TILES = parts(M, 4 * ROWS) * ACROSS;
  constexpr int QUADS = parts(parts(K, 4), SPLIT);
  const int warp = threadIdx.x / 32, part = warp % SPLIT;
  const int y = threadIdx.x % 32 / 8, x = threadIdx.x % 8;
  Quad* shared = (Quad*)partial_sums;

  for (int first = block * TOGETHER; first < TILES; first += BLOCKS * TOGETHER) {
    const int tile = first + warp / SPLIT;
    const int top = tile / ACROSS * 4 * ROWS, column = tile % ACROSS * 32 + 4 * x;
    if (tile < TILES) {
      Quad sums[ROWS] = {};
      const int row = top + y * ROWS;
#pragma unroll(ROWS <= 2 ? 4 : 2)
      for (int quad = 0; quad < QUADS; quad++) {
        const int k = 4 * (part * QUADS + quad);
        Quad a[ROWS], b[4];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
          a[i] = FLIP == LEFT ? left.read(k + i % 4, row + i / 4 * 4) : left.read(row + i, k);
#pragma unroll
        for (int j = 0; j < 4; j++)
          b[j] = FLIP == RIGHT ? right.read(column + j, k) : right.read(k + j, column);
#pragma unroll
        for (int inner = 0; inner < 4; inner++)
#pragma unroll
          for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int j = 0; j < 4; j++)
              sums[i].at[j] += (FLIP == LEFT ? a[i / 4 * 4 + inner].at[i % 4] : a[i].at[inner]) *
                               (FLIP == RIGHT ? b[j].at[inner] : b[inner].at[j]);
      }
#pragma unroll
      for (int i = 0; i < ROWS; i++) shared[(warp * 32 + y * ROWS + i) * 8 + x] = sums[i];
    }
    __syncthreads();
    for (int row = 4 * part + y; row < 4 * ROWS; row += 4 * SPLIT) {
      if (tile >= TILES || top + row >= M || column >= N) break;
      Quad total = {};
#pragma unroll
      for (int other = 0; other < SPLIT; other++) {
        Quad sums = shared[((warp - part + other) * 32 + row) * 8 + x];
#pragma unroll
        for (int j = 0; j < 4; j++) total.at[j] += sums.at[j];
      }
      consume(top + row, column, total);
    }
    __syncthreads();
  }
}
