// The state of a search or a sampler as two plain arrays. Each class lists its fields once, in a
// `visit` method that serves for both writing and reading.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "core/random.hpp"

namespace gcsi {

struct SamplerState {
  std::vector<std::uint64_t> words;
  std::vector<double> reals;
};

class StateWriter {
 public:
  SamplerState state;

  template <class... Fields>
  void operator()(Fields&... fields) {
    (write(fields), ...);
  }
  template <class T>
  void resizable(std::vector<T>& field) {
    state.words.push_back(field.size());
    write(field);
  }

 private:
  template <class T>
  void write(T& field) {
    if constexpr (std::is_floating_point_v<T>) {
      state.reals.push_back(field);
    } else if constexpr (std::is_integral_v<T>) {
      state.words.push_back(field);
    } else if constexpr (std::is_same_v<T, Random>) {
      for (const std::uint64_t word : field.state()) write(word);
    } else if constexpr (requires { field.visit(*this); }) {
      field.visit(*this);
    } else {
      for (auto& item : field) write(item);
    }
  }
};

class StateReader {
 public:
  explicit StateReader(const SamplerState& state) : state_(state) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (read(fields), ...);
  }
  template <class T>
  void resizable(std::vector<T>& field) {
    std::size_t size = 0;
    read(size);
    require(size <= state_.reals.size());
    field.resize(size);
    read(field);
  }
  void finish() const { require(word_ == state_.words.size() && real_ == state_.reals.size()); }

 private:
  static void require(bool fits) {
    if (!fits) throw std::invalid_argument("the saved state does not belong to this sampler");
  }

  template <class T>
  void read(T& field) {
    if constexpr (std::is_floating_point_v<T>) {
      require(real_ < state_.reals.size());
      field = state_.reals[real_++];
    } else if constexpr (std::is_integral_v<T>) {
      require(word_ < state_.words.size());
      field = static_cast<T>(state_.words[word_++]);
    } else if constexpr (std::is_same_v<T, Random>) {
      Random::State words;
      read(words);
      field = Random(words);
    } else if constexpr (requires { field.visit(*this); }) {
      field.visit(*this);
    } else {
      for (auto& item : field) read(item);
    }
  }

  const SamplerState& state_;
  std::size_t word_ = 0, real_ = 0;
};

}  // namespace gcsi
