#pragma once

#include <map>
#include <string>
#include <string_view>

namespace kerf {

// Replaces the names in a snapshot, so that it can be shared without revealing them. A name always
// gets the same pseudonym, and pseudonyms sort in the order of the original names, so the engine
// makes the same decisions on the result.
//
// It works in two passes. Pass every text to replace() or replace_uuids() and discard the results,
// call assign_pseudonyms(), and then pass the texts again.
class Pseudonyms {
 public:
  // Whether a field of this name describes only hardware or Kubernetes itself, so that nothing
  // within it is replaced.
  static bool is_public_field(std::string_view field);
  // Whether a field of this name holds CEL selectors or the device attributes that they read. Only
  // UUIDs can be replaced in such a field without changing what the selectors match.
  static bool is_selector_field(std::string_view field);

  // Returns `text`, the value of `field`, with each name in it replaced.
  std::string replace(std::string_view field, std::string_view text);
  // Returns `text` with only the UUIDs of GPUs and MIG devices replaced.
  std::string replace_uuids(std::string_view text);
  // Ends the first pass.
  void assign_pseudonyms();

 private:
  // Splits `text` at each of the characters in `separators`, and replaces the words between them.
  std::string replace_words(std::string_view text, std::string_view separators,
                            bool (*may_stay)(std::string_view word));

  std::map<std::string, std::string, std::less<>> pseudonyms_by_word_;
};

}  // namespace kerf
