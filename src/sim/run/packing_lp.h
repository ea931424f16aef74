#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

class ClpSimplex;

namespace kerf {

// A linear program to maximise, in which some columns put shares into sets of GPUs. The ways of
// filling one GPU are far too many to list, so each is added only when the duals call for it.
class PackingLp {
 public:
  using Entries = std::vector<std::pair<int, double>>;  // Rows and their coefficients.

  PackingLp();
  PackingLp(const PackingLp&) = delete;
  PackingLp& operator=(const PackingLp&) = delete;
  ~PackingLp();

  // Returns a row whose sum is at most `limit`.
  int add_row(double limit);
  void add_column(double value, const Entries& entries);

  // Returns the number of a new set of that many GPUs.
  std::size_t add_gpus(double count);
  // The row in which a column counts the shares of that size that it puts into that set.
  int share_row(std::size_t gpus, std::int64_t thousandths);

  // The maximum; or a little more, if finding it would take long.
  double upper_bound();

 private:
  struct GpuRows {
    double count = 0;
    int row = 0;
    std::map<std::int64_t, int> by_size;
  };

  // Adds the best way to fill one of `gpus`, and returns what it would gain for each.
  double add_best_filling(const GpuRows& gpus, const std::vector<double>& duals);
  void load_columns();

  std::unique_ptr<ClpSimplex> solver_;
  std::vector<GpuRows> gpu_sets_;
  std::vector<double> limits_;
  std::vector<std::pair<double, Entries>> new_columns_;
};

}  // namespace kerf
