#include "k8s/client/reflector.h"

#include <gmock/gmock.h>

#include "support/scripted_api.h"

namespace kerf::test {
namespace {

class Reflecting : public testing::Test {
 protected:
  static constexpr const char* kPath = "/api/v1/limitranges";

  void run_for_seconds(int seconds) {
    api.run_for(Millis(1000) * seconds, [this] { reflector.pump(); });
  }

  ScriptedApi api;
  std::vector<std::string> removed;
  Reflector reflector{api,
                      {.path = kPath,
                       .on_change = [](const Json& /*object*/) {},
                       .on_remove = [this](const std::string& key) { removed.push_back(key); }}};
};

TEST_F(Reflecting, AWatchThatIsCutOffOrRefusedResumesWithoutAList) {
  for (const int status : {0, 401, 403, 429}) {
    SCOPED_TRACE(status);
    run_for_seconds(100);
    api.faults[kPath] = {.status = status};
    run_for_seconds(3);
    EXPECT_FALSE(reflector.is_current());
    api.faults.clear();
    run_for_seconds(5);
    EXPECT_TRUE(reflector.is_current());
  }
  EXPECT_EQ(api.count("GET "), 1);
  EXPECT_EQ(api.count("resourceVersion=7"), api.count("WATCH "));
}

TEST_F(Reflecting, AWatchThatCannotResumeIsFollowedByAList) {
  run_for_seconds(2);
  api.faults[kPath] = {};
  run_for_seconds(1);
  api.faults.clear();
  api.watch_faults[kPath] = {.status = 410};
  api.run_for(Millis(5000), [this] {
    if (api.count("GET ") == 2) api.watch_faults.clear();
    reflector.pump();
  });
  EXPECT_EQ(api.count("GET "), 2);
  EXPECT_TRUE(reflector.is_current());
}

TEST_F(Reflecting, ANewListRemovesWhatItLacksInTheOrderOfTheKeys) {
  for (const char* name : {"d", "b", "a", "kept", "c"}) {
    api.objects[kPath].push_back(fmt::format(R"({{"metadata":{{"name":"{}"}}}})", name));
  }
  run_for_seconds(1);
  api.objects[kPath] = {api.objects[kPath][3]};
  for (int list = 0; list < 2; ++list) {
    reflector.list_again();
    run_for_seconds(1);
    EXPECT_THAT(removed, testing::ElementsAre("a", "b", "c", "d"));
  }
}

TEST_F(Reflecting, AListObeysRetryAfterAndIsWorthTenRetries) {
  api.faults[kPath] = {.status = 429, .retry_after = Millis(2000)};
  run_for_seconds(19);
  EXPECT_EQ(api.count("GET "), 10);
  EXPECT_TRUE(reflector.is_worth_waiting_for());
  run_for_seconds(2);
  EXPECT_EQ(api.count("GET "), 11);
  EXPECT_FALSE(reflector.is_worth_waiting_for());
}

}  // namespace
}  // namespace kerf::test
