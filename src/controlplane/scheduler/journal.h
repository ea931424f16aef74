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
  std::uintmax_t most_bytes = std::uintmax_t{512} << 20;
};

// Writes all that an engine is told and does, into a folder of bounded size.
//
// A file is the whole life of one engine, which is what makes a replay of it exact. So a new file
// takes a new engine. Scheduling does not depend on the journal: a failure is only logged.
class Journal {
 public:
  // Makes the folder, and fails unless it can be written.
  static Result<> prepare(const JournalOptions& options);

  // Starts a file, and deletes the oldest ones to make room for it.
  Journal(JournalOptions options, const EngineOptions& settings);

  void write(const JournalEntry& entry);
  // To be called once the engine has been told of the whole cluster.
  void note_caught_up();
  bool is_open() const { return file_.is_open(); }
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
