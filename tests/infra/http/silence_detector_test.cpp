#include "infra/http/silence_detector.h"

#include <gmock/gmock.h>

namespace kerf::test {
namespace {

constexpr int kWatchPort = 40'001;
constexpr int kOtherPort = 40'002;

Millis AtSecond(int second) { return Millis(1000) * second; }

TEST(SilenceDetector, AConnectionThatIgnoresAPingIsDeadAfterTwentySeconds) {
  SilenceDetector detector;
  detector.judge(AtSecond(0), {{kWatchPort, true}}, 0);
  EXPECT_FALSE(detector.judge(AtSecond(9), {{kWatchPort, false}}, 0).send_ping);
  EXPECT_TRUE(detector.judge(AtSecond(10), {{kWatchPort, false}}, 0).send_ping);
  const auto meanwhile = detector.judge(AtSecond(19), {{kWatchPort, false}}, kWatchPort);
  EXPECT_FALSE(meanwhile.send_ping || meanwhile.is_dead);
  EXPECT_TRUE(detector.judge(AtSecond(20), {{kWatchPort, false}}, kWatchPort).is_dead);
}

TEST(SilenceDetector, AQuietConnectionThatAnswersIsKept) {
  SilenceDetector detector;
  int pings = 0;
  bool is_answering = false;
  for (int second = 0; second <= 110; ++second) {
    if (is_answering) detector.note_ping_ended();
    const auto verdict = detector.judge(AtSecond(second), {{kWatchPort, is_answering}}, 0);
    ASSERT_TRUE(!verdict.is_dead && verdict.untestable.empty()) << second;
    is_answering = verdict.send_ping;
    pings += is_answering ? 1 : 0;
  }
  EXPECT_EQ(pings, 10);
}

TEST(SilenceDetector, APingMayWaitBehindOtherTraffic) {
  SilenceDetector detector;
  detector.suspect();
  EXPECT_TRUE(detector.judge(AtSecond(0), {{kWatchPort, true}}, 0).send_ping);
  for (int second = 5; second <= 60; second += 5) {
    EXPECT_FALSE(detector.judge(AtSecond(second), {{kWatchPort, true}}, kWatchPort).is_dead);
  }
}

TEST(SilenceDetector, AConnectionThatThePingDoesNotTakeIsUntestable) {
  SilenceDetector detector;
  detector.judge(AtSecond(0), {{kWatchPort, true}}, 0);
  EXPECT_TRUE(detector.judge(AtSecond(10), {{kWatchPort, false}}, 0).send_ping);
  detector.note_ping_ended();
  detector.judge(AtSecond(11), {{kWatchPort, false}, {kOtherPort, true}}, kOtherPort);
  const auto verdict = detector.judge(AtSecond(20), {{kWatchPort, false}}, 0);
  EXPECT_FALSE(verdict.is_dead);
  EXPECT_THAT(verdict.untestable, testing::ElementsAre(kWatchPort));
}

TEST(SilenceDetector, TimeWithoutRequestsIsNotSilence) {
  SilenceDetector detector;
  detector.judge(AtSecond(0), {{kWatchPort, true}}, 0);
  detector.judge(AtSecond(1), {}, 0);
  EXPECT_FALSE(detector.judge(AtSecond(600), {{kWatchPort, false}}, 0).send_ping);
}

}  // namespace
}  // namespace kerf::test
