#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "sim/trace/csv_header.h"

namespace kerf {

// Finds out which column of a job history says what.
class HistoryColumns {
 public:
  // The positions in wanted().
  enum Field : std::uint8_t {
    kSubmit,
    kDuration,
    kGpus,
    kJob,
    kStart,
    kEnd,
    kWait,
    kTres,  // Slurm's list of resources, such as "cpu=4,gres/gpu=1,mem=32G".
    kCpus,
    kMemory,
    kNodes,
    kTenant,
    kPriority,
    kModel,
    kTopology,
    kIdleAfter,
    kSlurmId,  // It tells steps from jobs, whichever column names the job.
    kFields
  };

  // For some fields, the heading that the user has named. An empty heading leaves the field out.
  using Choices = std::map<Field, std::string>;
  // Parses the value of --columns, such as "job=ID,gpus=cards".
  static Result<Choices> parse_choices(std::string_view text);

  // The fields that are not among `choices` are found by their usual headings.
  static Result<HistoryColumns> find(std::string_view file, std::string_view text,
                                     const Choices& choices);

  bool has(Field field) const { return !taken_[field].empty(); }
  // The columns to parse. They refer to this object.
  std::vector<CsvColumn> wanted() const;
  // A column called "queue" is the tenant in some traces, and the seconds of waiting in others,
  // which also have a start. Beside a start it is first taken for the wait.
  bool is_guessed_from_queue(Field field) const { return field_of_queue_ == field; }
  // Gives that column up as the wait, and looks for the tenant again.
  void take_queue_for_a_name(const Choices& choices);

  // Such as "job from JobID, submit from Submit".
  std::string describe() const;
  // The headings that no field has taken, apart from those that say nothing about scheduling.
  std::vector<std::string> unused() const;

 private:
  void take_usual_heading(Field field);
  Result<> check_complete(std::string_view file, std::size_t line) const;

  std::vector<std::string> headings_;
  std::array<std::string, kFields> taken_;
  std::optional<Field> field_of_queue_;
};

}  // namespace kerf
