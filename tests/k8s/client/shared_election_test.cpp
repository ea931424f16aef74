#include "k8s/client/shared_election.h"

#include <gtest/gtest.h>

#include "support/fault_simulation/faulty_network.h"

namespace kerf::test {
namespace {

// A leader and a standby on a healthy network. The Lease lasts 15 seconds.
class SharedElections : public testing::Test {
 protected:
  // The test plays both of its threads, and can stop either.
  struct Candidate {
    Candidate(FaultyNetwork& network, const char* name)
        : connection(network), election(connection, {.candidate = name}) {}

    FaultyConnection connection;
    SharedElection election;
    bool owner_runs = true;
    bool campaigner_runs = true;
  };

  void SetUp() override {
    network.heal();
    standby.campaigner_runs = false;
    run_for_seconds(2);
    standby.campaigner_runs = true;
    first_term = leader.election.term();
    ASSERT_TRUE(first_term);
  }

  void run_for_seconds(int seconds) {
    for (int tick = 0; tick < 10 * seconds; ++tick) {
      network.advance(Millis(100));
      for (Candidate* one : {&leader, &standby}) {
        if (one->owner_runs) one->election.note_progress();
        if (!one->campaigner_runs) continue;
        one->connection.poll();
        one->election.campaign();
      }
      ASSERT_FALSE(leader.election.term() && standby.election.term());
    }
  }

  FaultyNetwork network{1};
  Candidate leader{network, "leader"};
  Candidate standby{network, "standby"};
  std::optional<LeaseTerm> first_term;
};

TEST_F(SharedElections, AnOwnerThatIsBusyForLongerThanTheLeaseKeepsIt) {
  for (int round = 0; round < 3; ++round) {
    leader.owner_runs = false;
    run_for_seconds(25);
    leader.owner_runs = true;
    run_for_seconds(1);
  }
  EXPECT_EQ(leader.election.term(), first_term);
}

TEST_F(SharedElections, AnOwnerThatHangsLosesTheLeaseToTheStandby) {
  leader.owner_runs = false;
  run_for_seconds(55);
  EXPECT_TRUE(standby.election.term());
  leader.owner_runs = true;
  run_for_seconds(20);
  EXPECT_FALSE(leader.election.term());
}

TEST_F(SharedElections, AnOwnerThatComesBackWithoutAStandbyLeadsInANewTerm) {
  leader.owner_runs = standby.campaigner_runs = false;
  run_for_seconds(45);
  EXPECT_FALSE(leader.election.term());
  leader.owner_runs = true;
  run_for_seconds(20);
  ASSERT_TRUE(leader.election.term());
  EXPECT_NE(leader.election.term(), first_term);
}

TEST_F(SharedElections, ATermEndsOnTimeWithoutTheCampaigner) {
  leader.campaigner_runs = false;
  run_for_seconds(10);
  EXPECT_FALSE(leader.election.term());
}

TEST_F(SharedElections, ARenewalThatIsShownTooLateDoesNotBringATermBack) {
  leader.campaigner_runs = false;
  run_for_seconds(5);
  leader.election.campaign();
  run_for_seconds(1);
  leader.connection.poll();
  run_for_seconds(4);
  EXPECT_FALSE(leader.election.term());
  leader.election.campaign();
  EXPECT_FALSE(leader.election.term());
}

TEST_F(SharedElections, AResignationLetsTheStandbyLeadBeforeTheLeaseWouldExpire) {
  leader.election.resign();
  EXPECT_FALSE(leader.election.has_resigned());
  run_for_seconds(5);
  EXPECT_TRUE(leader.election.has_resigned());
  EXPECT_TRUE(standby.election.term());
}

}  // namespace
}  // namespace kerf::test
