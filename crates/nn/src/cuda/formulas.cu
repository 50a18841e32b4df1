// The activations and losses with their derivatives: the twins of those in credence-kernels.

enum Activation { Sigmoid, Tanh, Relu, Gelu, Silu };
enum Loss { CrossEntropy, BinaryCrossEntropy, SquaredError, GaussianLikelihood };

__device__ float sigmoid(float x) { return 1 / (1 + expf(-x)); }

__device__ float softplus(float x) { return fmaxf(x, 0) + log1pf(expf(-fabsf(x))); }

// The activation's value and derivative.
template <Activation ACTIVATION>
__device__ float2 with_slope(float x) {
  if (ACTIVATION == Relu) return x <= 0 ? float2{0, 0} : float2{x, 1};
  if (ACTIVATION == Tanh) return {tanhf(x), 1 - tanhf(x) * tanhf(x)};
  if (ACTIVATION == Gelu) return {x * normcdff(x), normcdff(x) + x * expf(-x * x / 2) * 0.39894228f};
  float gate = sigmoid(x);
  if (ACTIVATION == Sigmoid) return {gate, gate * (1 - gate)};
  return {x * gate, gate * (1 + x * (1 - gate))};
}

__device__ float warp_sum(float x) {
  for (int apart = 16; apart; apart /= 2) x += __shfl_xor_sync(~0u, x, apart);
  return x;
}

__device__ float warp_max(float x) {
  for (int apart = 16; apart; apart /= 2) x = fmaxf(x, __shfl_xor_sync(~0u, x, apart));
  return x;
}

// A warp gives one row's loss times `weight`, and writes the derivative of that by each output.
// A class is the one target of its row.
template <Loss LOSS, int OUTPUTS, int TARGETS>
__device__ float with_gradient(const float* outputs, const float* targets, float weight,
                               float min_std_dev, float* gradient) {
  const int lane = threadIdx.x % 32;
  float sum = 0;
  if (LOSS == CrossEntropy) {
    int target = targets[0];
    float top = outputs[0];
    for (int i = lane; i < OUTPUTS; i += 32) top = fmaxf(top, outputs[i]);
    top = warp_max(top);
    for (int i = lane; i < OUTPUTS; i += 32) sum += expf(outputs[i] - top);
    sum = warp_sum(sum);
    float loss = logf(sum) + (top - outputs[target]);
    for (int i = lane; i < OUTPUTS; i += 32)
      gradient[i] = weight * (expf(outputs[i] - top) / sum - (i == target));
    return weight * loss;
  }
  weight /= TARGETS;
  for (int i = lane; i < TARGETS; i += 32) {
    float x = outputs[i], y = targets[i];
    if (LOSS == SquaredError) {
      sum += (x - y) * (x - y);
      gradient[i] = weight * 2 * (x - y);
    } else if (LOSS == BinaryCrossEntropy) {
      sum += softplus(x) - x * y;
      gradient[i] = weight * (sigmoid(x) - y);
    } else {
      float raw = outputs[TARGETS + i], std_dev = softplus(raw) + min_std_dev;
      float z = (x - y) / std_dev;
      sum += z * z / 2 + logf(std_dev) + 0.91893853f;
      gradient[i] = weight * z / std_dev;
      gradient[TARGETS + i] = weight * (1 - z * z) / std_dev * sigmoid(raw);
    }
  }
  return weight * warp_sum(sum);
}
