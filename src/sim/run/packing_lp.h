#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

class ClpSimplex;

namespace kerf {

// A linear program that is maximised, in which some columns pack GPU shares into sets of GPUs. It
// is solved by column generation: there are far too many ways of filling one GPU to list, so each
// is added only when the dual prices show that it would help.
class PackingLp {
 public:
  using Entries = std::vector<std::pair<int, double>>;  // Rows and their coefficients.

  PackingLp();
  PackingLp(const PackingLp&) = delete;
  PackingLp& operator=(const PackingLp&) = delete;
  ~PackingLp();

  // Adds a row whose sum must be at most `limit`, and returns its number.
  int add_row(double limit);
  // Adds a variable, each unit of which adds `value` to the objective.
  void add_column(double value, const Entries& entries);

  // Adds a set of `count` GPUs, and returns its number.
  std::size_t add_gpus(double count);
  // Returns the row in which a column states how many shares of that size it puts into the set
  // `gpus`.
  int share_row(std::size_t gpus, std::int64_t thousandths);

  // Returns the maximum, or a slightly higher bound if finding the maximum would take too long.
  double upper_bound();

 private:
  struct GpuRows {
    double count = 0;
    int row = 0;
    std::map<std::int64_t, int> by_size;
  };

  // Solves a knapsack problem to find the best way of filling one GPU of the set. Adds that as a
  // column if it helps, and returns its gain for each GPU.
  double add_best_filling(const GpuRows& gpus, const std::vector<double>& duals);
  void load_columns();

  std::unique_ptr<ClpSimplex> solver_;
  std::vector<GpuRows> gpu_sets_;
  std::vector<double> limits_;
  std::vector<std::pair<double, Entries>> new_columns_;
};

}  // namespace kerf
