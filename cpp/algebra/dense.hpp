// Dense row-major kernels. They are ours because Eigen fixes its vector level at compile time, and
// the wheels of NumPy and SciPy offer no BLAS that C++ can link to.
#pragma once

#include <cstddef>

namespace gcsi {

template <class T>
struct Rows {
  T* data;
  std::size_t stride;
  T* operator[](std::size_t row) const { return data + row * stride; }
  Rows from(std::size_t row, std::size_t column) const { return {(*this)[row] + column, stride}; }
  operator Rows<const T>() const { return {data, stride}; }
};
using Matrix = Rows<double>;
using ConstMatrix = Rows<const double>;

// c (m, n) += scale * transpose(a) * b, for a (depth, m) and b (depth, n). With `upper`, entries
// below the diagonal are left in no particular state.
void add_product(std::size_t m, std::size_t n, std::size_t depth, double scale, ConstMatrix a,
                 ConstMatrix b, Matrix c, bool upper = false) noexcept;

// y (n) += the sum of weights[i] * a[i], for a (m, n).
void add_rows(std::size_t m, std::size_t n, const double* weights, ConstMatrix a,
              double* y) noexcept;

// y (m) = a * x, for a (m, n).
void multiply(std::size_t m, std::size_t n, ConstMatrix a, const double* x, double* y) noexcept;

// Eliminates the first `pivots` of n unknowns, without exchanges, from a matrix whose symmetric
// part is positive definite. `upper` holds its first rows and `lower` its first columns, as rows;
// for a symmetric matrix they are one array, and this is Cholesky's method. The factors share the
// square root of each pivot, stored as its reciprocal. False if a pivot is not positive.
bool eliminate(std::size_t pivots, std::size_t n, Matrix upper, Matrix lower) noexcept;

// Substitution with the rows that `eliminate` left, in place on x (n).
void substitute_forward(std::size_t pivots, std::size_t n, ConstMatrix lower, double* x) noexcept;
void substitute_back(std::size_t pivots, std::size_t n, ConstMatrix upper, double* x) noexcept;

}  // namespace gcsi
