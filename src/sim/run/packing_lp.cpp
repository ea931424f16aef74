#include "sim/run/packing_lp.h"

#include <algorithm>
#include <array>
#include <limits>

#include <coin/ClpSimplex.hpp>

namespace kerf {

PackingLp::PackingLp() : solver_(std::make_unique<ClpSimplex>()) { solver_->setLogLevel(0); }

PackingLp::~PackingLp() = default;

int PackingLp::add_row(double limit) {
  limits_.push_back(limit);
  return static_cast<int>(limits_.size()) - 1;
}

void PackingLp::add_column(double value, const Entries& entries) {
  new_columns_.emplace_back(value, entries);
}

std::size_t PackingLp::add_gpus(double count) {
  gpu_sets_.push_back({count, add_row(count)});
  return gpu_sets_.size() - 1;
}

int PackingLp::share_row(std::size_t gpus, std::int64_t thousandths) {
  const auto [row, is_new] = gpu_sets_[gpus].by_size.try_emplace(thousandths);
  if (is_new) {
    row->second = add_row(0);
    const std::int64_t copies = 1000 / thousandths;
    add_column(0, {{gpu_sets_[gpus].row, 1}, {row->second, -static_cast<double>(copies)}});
  }
  return row->second;
}

void PackingLp::load_columns() {
  std::vector<double> costs;
  std::vector<CoinBigIndex> starts = {0};
  std::vector<int> rows;
  std::vector<double> coefficients;
  for (const auto& [value, entries] : new_columns_) {
    costs.push_back(-value);  // The solver minimises.
    for (const auto& [row, coefficient] : entries) {
      rows.push_back(row);
      coefficients.push_back(coefficient);
    }
    starts.push_back(static_cast<CoinBigIndex>(rows.size()));
  }
  solver_->addColumns(static_cast<int>(costs.size()), nullptr, nullptr, costs.data(), starts.data(),
                      rows.data(), coefficients.data());
  new_columns_.clear();
}

double PackingLp::add_best_filling(const GpuRows& gpus, const std::vector<double>& duals) {
  const auto price_of = [&duals](int row) { return -duals[static_cast<std::size_t>(row)]; };
  std::array<double, 1001> worth{};
  std::array<std::int64_t, 1001> last_size{};
  for (const auto& [size, row] : gpus.by_size) {
    for (auto room = static_cast<std::size_t>(size); room < worth.size(); ++room) {
      const double with_it = worth[room - static_cast<std::size_t>(size)] + price_of(row);
      if (with_it <= worth[room]) continue;
      worth[room] = with_it;
      last_size[room] = size;
    }
  }
  const double gain = worth.back() - price_of(gpus.row);
  if (gain < 1e-7) return 0;
  std::map<int, double> entries = {{gpus.row, 1}};
  for (std::size_t room = 1000; last_size[room] > 0;
       room -= static_cast<std::size_t>(last_size[room])) {
    --entries[gpus.by_size.at(last_size[room])];
  }
  add_column(0, {entries.begin(), entries.end()});
  return gain;
}

double PackingLp::upper_bound() {
  constexpr int kMaxRounds = 500;
  if (new_columns_.empty()) return 0;
  solver_->resize(static_cast<int>(limits_.size()), 0);
  solver_->chgRowUpper(limits_.data());
  double bound = std::numeric_limits<double>::infinity();
  for (int round = 0; round < kMaxRounds && !new_columns_.empty(); ++round) {
    load_columns();
    solver_->primal();
    if (!solver_->isProvenOptimal()) break;
    const double* first = solver_->dualRowSolution();
    const std::vector<double> duals(first, first + limits_.size());
    // No filling that is still missing could gain more than the best one does on every GPU, so this
    // sum is a valid bound in every round.
    double reachable = -solver_->objectiveValue();
    for (const GpuRows& gpus : gpu_sets_) reachable += gpus.count * add_best_filling(gpus, duals);
    bound = std::min(bound, reachable);
  }
  return bound;
}

}  // namespace kerf
