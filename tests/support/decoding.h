#pragma once

#include <string>

#include "k8s/json/document_file.h"
#include "support/results.h"

namespace kerf::test {

template <typename T>
struct Decoded {
  T value;
  std::string problem;
};

template <typename T>
Decoded<T> Decode(T (*decode)(const Json&), const std::string& yaml) {
  const DocumentFile file = ValueOf(DocumentFile::parse(yaml, "test"));
  T value = decode(file.documents().front());
  const auto problem = file.documents().front().take_problem();
  return {std::move(value), problem ? problem->message : ""};
}

}  // namespace kerf::test
