// The summed autocovariance of many chains, by a fast Fourier transform.
#pragma once

#include <cstddef>
#include <vector>

namespace gcsi {

class Autocovariance {
 public:
  // The number of chains must be even.
  Autocovariance(std::size_t chains, std::size_t length);

  // For each lag, the sum over chains and times of x[t] x[t + lag]. `centred` is (chains, length).
  std::vector<double> lagged_products(const double* centred) const;

 private:
  std::size_t chains_, length_, padded_;
  std::vector<double> cosines_, sines_;
  std::vector<std::size_t> bit_reversed_;
};

}  // namespace gcsi
