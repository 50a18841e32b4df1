// Many training steps of a plain MLP in one launch, with one block on each multiprocessor.
// torch/fused.rs puts the network's constants, and the other sources, in front of this one.
//
// All blocks share the products of a large layer, and then wait for each other. Small layers and
// the loss need no such wait: each block takes its own few rows of the batch through them.

constexpr int INPUTS = SIZES[0], OUTPUTS = SIZES[LAYERS];
constexpr int TARGETS = LOSS == CrossEntropy ? 1 : LOSS == GaussianLikelihood ? OUTPUTS / 2 : OUTPUTS;

template <int L>
constexpr int SIZE = SIZES[L];

// Whether a block can read all of a layer's weights in the time that a wait would take.
template <int L>
constexpr bool SMALL = SIZES[L] * padded(SIZES[L + 1]) <= 1 << 14;

// Where a layer's weights start in the flat buffer. Its biases follow them.
template <int L>
constexpr int START = START<L - 1> + (SIZES[L - 1] + BIAS) * padded(SIZES[L]);
template <>
constexpr int START<0> = 0;

// The update of each layer's weights, and of its biases, is a job for a share of the blocks.
template <int JOB>
constexpr int TILES = parts(SIZES[JOB / 2 + 1], 32) * (JOB % 2 ? BIAS : parts(SIZES[JOB / 2], 32));
template <int JOB>
constexpr int TILES_BEFORE = TILES_BEFORE<JOB - 1> + TILES<JOB - 1>;
template <>
constexpr int TILES_BEFORE<0> = 0;
constexpr int JOBS = 2 * LAYERS, SPARE_BLOCKS = BLOCKS - LAYERS * (1 + BIAS);
template <int JOB>
constexpr int FIRST_BLOCK =
    (BIAS ? JOB : (JOB + 1) / 2) + SPARE_BLOCKS * TILES_BEFORE<JOB> / TILES_BEFORE<JOBS>;

struct Step {
  float *weights, *means, *squares;
  // Slots of SLOT floats, zero at first: two for each of inputs, targets, and each layer.
  float* room;
  unsigned* arrivals;
  const u64* keys;
  // The step's number since training began.
  u64 number;
  unsigned awaited;

  __device__ float* slot(int index) const { return room + index * (u64)SLOT; }

  // Each row's targets, then its weight, then its loss.
  __device__ Matrix<ROWS, TARGETS + 2> targets(u64 step) const { return {slot(step % 2)}; }
  __device__ Matrix<ROWS, INPUTS> inputs(u64 step) const { return {slot(2 + step % 2)}; }

  // What goes into layer L, from the row `top` on.
  template <int L, int COUNT = ROWS>
  __device__ Matrix<COUNT, SIZE<L>> values(int top = 0) const {
    return {slot(L ? 2 + 2 * L : 2 + number % 2) + top * padded(SIZE<L>)};
  }

  // The activation's derivatives there, which the backward pass turns into the loss's.
  template <int L, int COUNT = ROWS>
  __device__ Matrix<COUNT, SIZE<L>> slopes(int top = 0) const {
    return {slot(3 + 2 * L) + top * padded(SIZE<L>)};
  }

  template <int L>
  __device__ Matrix<SIZE<L>, SIZE<L + 1>> layer() const { return {weights + START<L>}; }

  __device__ void wait_for_all() {
    __syncthreads();
    awaited += BLOCKS;
    if (threadIdx.x == 0) {
      asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(arrivals) : "memory");
      for (unsigned seen = 0; seen < awaited;)
        asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(arrivals) : "memory");
    }
    __syncthreads();
  }

  template <int L = 0>
  __device__ void forward() {
    constexpr int COUNT = SMALL<L> ? OWN_ROWS : ROWS, WIDTH = SIZE<L + 1>;
    const int top = SMALL<L> ? blockIdx.x * OWN_ROWS : 0;
    auto activate = [&](int row, int column, Quad sums) {
      Quad biases = BIAS ? layer<L>().quad(SIZE<L>, column) : Quad{}, slope;
      for (int j = 0; j < 4; j++) {
        sums.at[j] += biases.at[j];
        if (L + 1 == LAYERS) continue;
        float2 pair = with_slope<ACTIVATION>(sums.at[j]);
        float kept = 1;
        if (DROPOUT > 0)
          kept = (uniform(keys[L], number, (top + row) * WIDTH + column + j) >= DROPOUT) * KEPT_SCALE;
        sums.at[j] = pair.x * kept, slope.at[j] = pair.y * kept;
      }
      values<L + 1>(top).quad(row, column) = sums;
      if (L + 1 < LAYERS) slopes<L + 1>(top).quad(row, column) = slope;
    };
    if (top < ROWS)
      multiply<COUNT, WIDTH, SIZE<L>, NEITHER, SMALL<L> ? 1 : BLOCKS>(
          SMALL<L> ? 0 : blockIdx.x, values<L, COUNT>(top), layer<L>(), activate);
    if constexpr (L + 1 < LAYERS) {
      if (!SMALL<L> || !SMALL<L + 1>) wait_for_all();
      forward<L + 1>();
    } else if (!SMALL<L>) {
      wait_for_all();
    }
  }

  __device__ void compare() const {
    const int top = blockIdx.x * OWN_ROWS;
    for (int row = top + threadIdx.x / 32; row < smaller(top + OWN_ROWS, ROWS); row += WARPS) {
      float* target = targets(number).row(row);
      float loss = with_gradient<LOSS, OUTPUTS, TARGETS>(
          values<LAYERS>().row(row), target, target[TARGETS], MIN_STD_DEV, slopes<LAYERS>().row(row));
      if (threadIdx.x % 32 == 0) target[TARGETS + 1] = loss;
    }
    __syncthreads();
  }

  // Takes the gradient back through layer L and those before it. `OWN` says whether this block
  // made its own rows of that gradient.
  template <int L = LAYERS - 1, bool OWN = true>
  __device__ void backward() {
    if constexpr (L > 0) {
      if (!OWN || !SMALL<L>) wait_for_all();
      constexpr int COUNT = SMALL<L> ? OWN_ROWS : ROWS;
      const int top = SMALL<L> ? blockIdx.x * OWN_ROWS : 0;
      auto chain = [&](int row, int column, Quad sums) {
        Quad slope = slopes<L>(top).quad(row, column);
        for (int j = 0; j < 4; j++) slope.at[j] *= sums.at[j];
        slopes<L>(top).quad(row, column) = slope;
      };
      if (top < ROWS)
        multiply<COUNT, SIZE<L>, SIZE<L + 1>, RIGHT, SMALL<L> ? 1 : BLOCKS>(
            SMALL<L> ? 0 : blockIdx.x, slopes<L + 1, COUNT>(top), layer<L>(), chain);
      backward<L - 1, SMALL<L>>();
    }
  }

  template <int JOB = 0>
  __device__ void update(Rule rule) const {
    constexpr int L = JOB / 2, FIRST = FIRST_BLOCK<JOB>, COUNT = FIRST_BLOCK<JOB + 1> - FIRST;
    rule.method = METHOD;
    auto apply = [&](int row, int column, Quad gradient) {
      const int at = START<L> + (JOB % 2 * SIZE<L> + row) * padded(SIZE<L + 1>) + column;
      Quad weight = *(Quad*)(weights + at), mean = {}, square = {};
      if (METHOD != PLAIN) mean = *(Quad*)(means + at);
      if (METHOD == ADAM) square = *(Quad*)(squares + at);
      for (int j = 0; j < 4; j++) rule.apply(weight.at[j], gradient.at[j], mean.at[j], square.at[j]);
      *(Quad*)(weights + at) = weight;
      if (METHOD != PLAIN) *(Quad*)(means + at) = mean;
      if (METHOD == ADAM) *(Quad*)(squares + at) = square;
    };
    if (blockIdx.x >= FIRST + COUNT) {
      if constexpr (JOB + 1 < JOBS) update<JOB + 1>(rule);
    } else if constexpr (JOB % 2 == 0) {
      multiply<SIZE<L>, SIZE<L + 1>, ROWS, LEFT, COUNT>(blockIdx.x - FIRST, values<L>(), slopes<L + 1>(), apply);
    } else if constexpr (BIAS) {
      multiply<1, SIZE<L + 1>, ROWS, NEITHER, COUNT>(blockIdx.x - FIRST, Ones{}, slopes<L + 1>(), apply);
    }
  }

  // One warp adds up the rows' losses.
  __device__ void record(float* loss) const {
    if (blockIdx.x != BLOCKS - 1 || threadIdx.x / 32 != WARPS - 1) return;
    float sum = 0;
    for (int row = threadIdx.x % 32; row < ROWS; row += 32) sum += targets(number).row(row)[TARGETS + 1];
    *loss = warp_sum(sum);
  }
};

struct Data {
  const float* inputs;
  const void* targets;
  const float* weights;
  const long long* order;
  u64 rows;

  // Copies the batch of the epoch's step `index` for the step `number`. Rows past its end get the
  // weight zero. It takes the last blocks first, which have no rows of their own.
  __device__ void gather(const Step& step, u64 index, u64 number) const {
    constexpr int PIECE = 256, PIECES = parts(INPUTS, PIECE);
    const int lane = threadIdx.x % 32, count = min((u64)BATCH, rows - index * BATCH);
    const int warp = (BLOCKS - 1 - blockIdx.x) * WARPS + threadIdx.x / 32;
    for (int task = warp; task < ROWS * PIECES; task += BLOCKS * WARPS) {
      const int row = task / PIECES, first = task % PIECES * PIECE + lane;
      const u64 source = order[index * BATCH + smaller(row, count - 1)];
      float piece[PIECE / 32];
#pragma unroll
      for (int i = 0; i < PIECE / 32; i++)
        if (first + 32 * i < INPUTS) piece[i] = inputs[source * INPUTS + first + 32 * i];
      if (task % PIECES == 0) {
        float* target = step.targets(number).row(row);
        float weight = row >= count ? 0 : (weights ? weights[source] : 1) / count;
        for (int i = lane; i < TARGETS; i += 32)
          target[i] = LOSS == CrossEntropy ? ((const long long*)targets)[source]
                                           : ((const float*)targets)[source * TARGETS + i];
        target[TARGETS] = weight;
      }
#pragma unroll
      for (int i = 0; i < PIECE / 32; i++)
        if (first + 32 * i < INPUTS) step.inputs(number).row(row)[first + 32 * i] = piece[i];
    }
  }
};

// Takes the epoch's steps from `start` to before `end`. `earlier` steps came before the epoch.
extern "C" __global__ void __launch_bounds__(32 * WARPS, 1)
    train(float* weights, float* means, float* squares, float* room, unsigned* arrivals,
          const u64* keys, const float* inputs, const void* targets, const float* row_weights,
          const long long* order, u64 rows, const Rule* rules, float* losses, u64 earlier,
          u64 start, u64 end) {
  Step step{weights, means, squares, room, arrivals, keys};
  const Data data{inputs, targets, row_weights, order, rows};
  data.gather(step, start, earlier + start);
  for (u64 index = start; index < end; index++) {
    step.number = earlier + index;
    step.wait_for_all();
    step.forward();
    if (index + 1 < end) data.gather(step, index + 1, step.number + 1);
    step.compare();
    step.backward();
    const Rule rule = rules[index];
    step.wait_for_all();
    step.record(losses + index);
    step.update(rule);
  }
}
