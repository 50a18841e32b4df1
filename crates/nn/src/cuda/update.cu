// The optimizers' update: the twin of `Rule` in train/rule.rs, which explains the fields.

typedef unsigned long long u64;

enum Method { PLAIN, MOMENTUM, NESTEROV, ADAM };

struct Rule {
  float rate, l2, shrink, first, second, correction, epsilon;
  unsigned method;

  __device__ void apply(float& weight, float gradient, float& mean, float& square) const {
    gradient += l2 * weight;
    if (method == ADAM) {
      mean += first * (gradient - mean);
      square += second * (gradient * gradient - square);
      gradient = mean / (sqrtf(square) * correction + epsilon);
    } else if (method != PLAIN) {
      mean = first * mean + gradient;
      gradient = method == NESTEROV ? gradient + first * mean : mean;
    }
    weight = weight * shrink - rate * gradient;
  }
};

extern "C" __global__ void update(float* weights, const float* gradients, float* means,
                                  float* squares, u64 count, const Rule* rules, const u64* step) {
  u64 i = blockIdx.x * (u64)blockDim.x + threadIdx.x;
  if (i >= count) return;
  float mean = means ? means[i] : 0, square = squares ? squares[i] : 0;
  rules[*step].apply(weights[i], gradients[i], mean, square);
  if (means) means[i] = mean;
  if (squares) squares[i] = square;
}
