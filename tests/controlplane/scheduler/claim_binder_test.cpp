#include "controlplane/scheduler/claim_binder.h"

#include <gmock/gmock.h>

#include "support/manual_api.h"
#include "support/scheduler/claim_manifests.h"
#include "support/scheduler/viewed_cluster.h"

namespace kerf::test {
namespace {

using testing::HasSubstr;

// A ClaimBinder for the pod "p", whose claim is already allocated a device that is yet to be
// attached. That is also what a new leader finds. The test plays the API server.
class AwaitedDevice : public testing::Test {
 protected:
  AwaitedDevice() { api.time = Millis(90'000); }

  void start(const std::string& other_users = "") {
    other_users_ = other_users;
    show_claim("");
    bind();
    ASSERT_THAT(api.bodies, testing::ElementsAre(HasSubstr(R"("nominatedNodeName":"a")")));
  }

  void deallocate() {
    binder_.deallocate({.claim = "default/c"});
    binder_.pump();
  }

  void bind() {
    PodObject pod{.pod = {.name = "p"}, .uid = "p"};
    const MaybeAllocation allocation = view_.claims().find("default/c")->stored.allocation;
    binder_.bind(pod, "a", {{.claim = "default/c", .allocation = allocation}}, Millis(1000),
                 [this](const Result<>& done) { outcome = done ? "bound" : done.error().message; });
    binder_.pump();
  }

  void show_claim(const std::string& conditions, bool is_reserved = true) {
    const std::string device = "driver: acme.io, pool: a, device: d";
    const std::string status = fmt::format(
        "reservedFor: [{0}{1}], devices: [{{{2}, conditions: [{3}]}}], allocation: {{"
        "allocationTimestamp: '1970-01-01T00:01:00Z', devices: {{results: [{{request: r, {2}, "
        "bindingConditions: [Attached, Linked], bindingFailureConditions: [Jammed]}}]}}}}",
        other_users_, is_reserved ? "{resource: pods, uid: p}" : "", device, conditions);
    ShowTo(view_, AClaim("c", Exactly("any"), "", status));
    binder_.pump();
  }

  void move_clock_to(Millis time) {
    api.time = time;
    binder_.pump();
  }

  // Answers the last request with a conflict, and lets the binder try again.
  void conflict(bool is_still_reserved) {
    api.answer_last({409});
    show_claim("", is_still_reserved);
    move_clock_to(api.time + Millis(1000));
  }

  ManualApi api;
  std::string outcome;

 private:
  std::string other_users_;
  ClusterView view_{api};
  ClaimBinder binder_{api, view_};
};

TEST_F(AwaitedDevice, ThePodIsBoundOnceEveryConditionIsTrue) {
  start();
  show_claim("{type: Attached, status: 'True'}, {type: Linked, status: 'False'}");
  EXPECT_EQ(outcome, "");
  show_claim("{type: Attached, status: 'True'}, {type: Linked, status: 'True'}");
  EXPECT_EQ(outcome, "bound");
  EXPECT_EQ(api.bodies.size(), 1U);
}

TEST_F(AwaitedDevice, NoPodIsBoundOnAnAllocationThatIsBeingTakenBack) {
  show_claim("{type: Attached, status: 'True'}, {type: Linked, status: 'True'}");
  deallocate();
  bind();
  EXPECT_EQ(outcome, "");
  EXPECT_THAT(api.bodies, testing::Each(HasSubstr(R"("allocation":null)")));
}

TEST_F(AwaitedDevice, TheClaimIsDeallocatedTenMinutesAfterItsAllocation) {
  start();
  move_clock_to(Millis(660'000));
  EXPECT_EQ(api.bodies.size(), 1U);
  move_clock_to(Millis(660'001));
  EXPECT_THAT(api.bodies.back(), HasSubstr(R"("allocation":null)"));
  conflict(true);
  EXPECT_EQ(api.bodies.size(), 3U);
  EXPECT_EQ(outcome, "");
  conflict(false);
  EXPECT_THAT(outcome, HasSubstr("acme.io/a/d did not become true in time"));
}

TEST_F(AwaitedDevice, AfterAFailureASharedClaimKeepsItsDevicesForTheOthers) {
  start("{resource: pods, uid: q}, ");
  show_claim("{type: Jammed, status: 'True', message: no cable}");
  EXPECT_THAT(api.bodies.back(), HasSubstr(R"({"reservedFor":[{"$patch":"delete","uid":"p"}]})"));
  conflict(false);
  EXPECT_THAT(outcome, HasSubstr("no cable"));
}

}  // namespace
}  // namespace kerf::test
