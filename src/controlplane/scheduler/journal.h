#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "base/error.h"
#include "scheduler/framework/options.h"
#include "tools/snapshot/journal_entry.h"

namespace kerf {

struct JournalOptions {
  std::string folder;
  std::uintmax_t max_bytes = std::uintmax_t{512} << 20;
};

// Records every event and action of an engine in a folder of bounded size, for an offline replay.
//
// A file covers the whole life of one engine, which makes its replay exact. So starting a new file
// takes a new engine. Scheduling does not depend on the journal: a failure is only logged.
class Journal {
 public:
  // Creates the folder, and fails unless it can be written.
  static Result<> prepare(const JournalOptions& options);

  // Starts a file, and deletes the oldest ones to make room for it.
  Journal(JournalOptions options, const EngineOptions& settings);

  void write(const JournalEntry& entry);
  // Notes that the engine has seen the whole cluster. If that alone has filled half a file, this
  // file is the last.
  void note_caught_up();
  bool is_open() const { return file_.is_open(); }
  // Whether the file is three quarters full, so that the driver should be replaced soon.
  bool wants_a_new_file() const;

 private:
  void append(const std::string& line);

  JournalOptions options_;
  std::filesystem::path path_;
  std::ofstream file_;
  std::uintmax_t bytes_ = 0;
  bool has_caught_up_ = false;
  bool has_given_up_ = false;
};

}  // namespace kerf
