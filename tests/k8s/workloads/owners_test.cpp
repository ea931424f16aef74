#include <gmock/gmock.h>

#include "support/results.h"
#include "support/scheduler/workload_yaml.h"

// Which pods are a gang, for each kind of owner, and what else owners say for their pods.

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string Replicas(const std::string& type, int count, int gpus) {
  return fmt::format("{}: {{replicas: {}, template: {}}}", type, count, ATemplate(gpus));
}

std::string APyTorchJob(const std::string& name, int workers, const std::string& more = "",
                        const std::string& metadata = "") {
  return AnOwner("kubeflow.org/v1", "PyTorchJob", name,
                 fmt::format("pytorchReplicaSpecs: {{{}, {}}}, {}", Replicas("Master", 1, 1),
                             Replicas("Worker", workers, 1), more),
                 metadata);
}

PodYaml OfPyTorchJob(const std::string& job, const std::string& type) {
  return P(job + '-' + type)
      .owned_by("PyTorchJob", job, "kubeflow.org/v1")
      .label("training.kubeflow.org/replica-type: " + type);
}

TEST(Owners, OfTwoRivalPyTorchJobsOneRunsWholeAndTheOtherHoldsNothing) {
  TeamCluster cluster({GpuNode("a", 2), APyTorchJob("x", 1), APyTorchJob("y", 1)});
  for (const char* type : {"master", "worker"}) {
    for (const char* job : {"x", "y"}) cluster.apply(OfPyTorchJob(job, type));
  }
  EXPECT_EQ(cluster.running("x"), 2);
  EXPECT_EQ(cluster.running("y"), 0);
  EXPECT_EQ(cluster.pod("y-master").constraints->scheduling->workload.kind, "PyTorchJob");
  cluster.end("x");
  EXPECT_EQ(cluster.running("y"), 2);
}

TEST(Owners, AnElasticJobStartsWithItsMinimumAndShrinksBeforeItIsPreemptedWhole) {
  TeamCluster cluster({GpuNode("a", 4), APyTorchJob("x", 5, "elasticPolicy: {minReplicas: 2}")});
  cluster.apply(OfPyTorchJob("x", "worker").times(5));
  EXPECT_THAT(cluster.state("x-worker-0"), HasSubstr("too few pods with the role \"master\""));
  cluster.apply(OfPyTorchJob("x", "master"));
  EXPECT_EQ(cluster.running("x"), 4);
  cluster.apply(P("urgent").priority(9));
  EXPECT_THAT(cluster.evicted(), ElementsAre(HasSubstr("worker")));
  cluster.end_the_evicted();
  cluster.apply(P("more").priority(9));
  EXPECT_EQ(cluster.running("x"), 0);
}

TEST(Owners, AJobIsAGangOnlyIfItsPodsAddressEachOtherOrSomeoneAsks) {
  const auto running_of = [](const std::string& spec, const std::string& pod,
                             const std::string& metadata) {
    TeamCluster cluster({GpuNode("a", 3), P("other").yaml(),
                         AnOwner("batch/v1", "Job", "j",
                                 fmt::format("parallelism: 3, completions: 3, template: {}, {}",
                                             ATemplate(1, pod), spec),
                                 metadata)});
    cluster.apply(OfJob("j").times(3));
    return cluster.running("j");
  };
  const std::string indexed = "completionMode: Indexed";
  EXPECT_EQ(running_of(indexed, "subdomain: s", ""), 0);
  EXPECT_EQ(running_of(indexed, "", ""), 2);
  EXPECT_EQ(running_of("", "subdomain: s", ""), 2);
  EXPECT_EQ(running_of(indexed, "subdomain: s", "annotations: {kerf.dev/gang: 'false'}"), 2);
  EXPECT_EQ(running_of("", "", "annotations: {kerf.dev/gang: 'true'}"), 0);
  EXPECT_EQ(running_of("", "", "labels: {kerf.dev/gang: mine}"), 0);
  EXPECT_EQ(running_of(indexed, "subdomain: s", "annotations: {kerf.dev/gang-size: '2'}"), 2);
}

TEST(Owners, AJobThatNobodyMadeAGangDoesNotWaitForEver) {
  TeamCluster too_large({GpuNode("a", 2), AnIndexedJob("j", 3)});
  too_large.apply(OfJob("j").times(3));
  TeamCluster short_of_pods({GpuNode("a", 8), AnIndexedJob("j", 3)});
  short_of_pods.apply(OfJob("j").times(2));
  TeamCluster over_its_limit({GpuNode("a", 8), AQueue("q", "limit: {nvidia.com/gpu: 2}"),
                              AnIndexedJob("j", 3, "labels: {kerf.dev/queue: q}")});
  over_its_limit.apply(OfJob("j").times(3));
  for (TeamCluster* cluster : {&too_large, &short_of_pods, &over_its_limit}) {
    cluster->wait(29);
    EXPECT_THAT(cluster->state("j-0"), HasSubstr("its pods start one by one"));
    cluster->wait(1);
    EXPECT_EQ(cluster->running("j"), 2);
  }
}

TEST(Owners, AJobThatOnlyLacksRoomOrHasGatedPodsStaysAGang) {
  TeamCluster busy({GpuNode("a", 3), P("other").yaml(), AnIndexedJob("j", 3)});
  busy.apply(OfJob("j").times(3));
  TeamCluster gated({GpuNode("a", 3), AnIndexedJob("j", 3)});
  gated.apply(OfJob("j").with("schedulingGates: [{name: kueue.x-k8s.io/topology}]").times(3));
  gated.apply(OfJob("j").times(2));
  for (TeamCluster* cluster : {&busy, &gated}) {
    cluster->wait(3600);
    EXPECT_EQ(cluster->running("j"), 0);
  }
  gated.apply(OfJob("j").times(3));
  EXPECT_EQ(gated.running("j"), 3);
}

TEST(Owners, AGangFollowsItsJobThroughItsLastCompletionAndAPartialAdmission) {
  const auto job = [](int parallelism, const std::string& metadata, const std::string& status) {
    return AnOwner("batch/v1", "Job", "j",
                   fmt::format("parallelism: {}, completions: 5, template: {}", parallelism,
                               ATemplate(1, "", "labels: {kerf.dev/gang: g}")),
                   metadata, status);
  };
  TeamCluster cluster({GpuNode("a", 8), job(4, "", "")});
  cluster.apply(OfJob("j").gang("g", 4));
  EXPECT_EQ(cluster.running("j"), 0);
  cluster.apply({job(4, "", "succeeded: 4")});
  EXPECT_EQ(cluster.running("j"), 1);
  cluster.end("j");

  // Another Job may have the rest of the gang.
  cluster.apply({job(2, "", "")});
  cluster.apply(OfJob("j").gang("g", 4).times(2));
  EXPECT_EQ(cluster.running("j"), 0);
  cluster.apply({job(2, "annotations: {kueue.x-k8s.io/job-min-parallelism: '2'}", "")});
  EXPECT_EQ(cluster.running("j"), 2);
}

TEST(Owners, PodsThatATemplatePutsInAGangDoNotHoldUpTheOthers) {
  TeamCluster cluster(
      {GpuNode("a", 2),
       AnOwner(
           "kubeflow.org/v1", "PyTorchJob", "x",
           fmt::format("pytorchReplicaSpecs: {{{}, Worker: {{replicas: 4, template: {}}}}}",
                       Replicas("Master", 1, 1), ATemplate(1, "", "labels: {kerf.dev/gang: g}")))});
  cluster.apply(OfPyTorchJob("x", "master"));
  EXPECT_EQ(cluster.running("x"), 1);
}

TEST(Owners, TheJobsOfAJobSetAreOneGangApartFromThoseThatMustCompleteFirst) {
  const auto replicated = [](const std::string& name, int replicas, int gpus,
                             const std::string& more) {
    return fmt::format("{{name: {}, replicas: {}, template: {{spec: {{template: {}}}}}, {}}}", name,
                       replicas, ATemplate(gpus), more);
  };
  const std::string after_init = "dependsOn: [{name: init, status: Complete}]";
  TeamCluster cluster(
      {GpuNode("a", 2), AnOwner("trainer.kubeflow.org/v1alpha1", "TrainJob", "t", ""),
       AnOwner("jobset.x-k8s.io/v1alpha2", "JobSet", "s",
               fmt::format("replicatedJobs: [{}, {}, {}]", replicated("init", 1, 0, ""),
                           replicated("driver", 1, 0, after_init),
                           replicated("node", 2, 1, after_init)),
               "ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, "
               "name: t, controller: true}]")});
  const auto create = [&cluster](const std::string& role, const std::string& job, int gpus) {
    PodYaml pod = OfJob(job).label("jobset.sigs.k8s.io/replicatedjob-name: " + role);
    cluster.apply({AnOwner("batch/v1", "Job", job, "template: " + ATemplate(gpus),
                           "ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, "
                           "name: s, controller: true}]"),
                   (gpus > 0 ? pod : pod.asking("cpu: 1")).yaml()});
  };
  create("init", "s-init", 0);
  EXPECT_EQ(cluster.running("s"), 1);
  cluster.end("s");
  create("driver", "s-driver", 0);
  create("node", "s-node0", 1);
  EXPECT_EQ(cluster.running("s"), 0);
  create("node", "s-node1", 1);
  EXPECT_EQ(cluster.running("s"), 3);
  EXPECT_EQ(cluster.pod("s-driver").constraints->scheduling->workload.kind, "TrainJob");
}

TEST(Owners, ARayClusterNeedsItsHeadAndTheHostsOfItsSmallestSize) {
  TeamCluster cluster(
      {GpuNode("a", 3), P("other").gpus(2).yaml(),
       AnOwner("ray.io/v1", "RayCluster", "r",
               fmt::format(
                   "enableInTreeAutoscaling: true, headGroupSpec: {{template: {0}}}, "
                   "workerGroupSpecs: ["
                   "{{groupName: gpu, replicas: 3, minReplicas: 1, numOfHosts: 2, template: {1}}}, "
                   "{{groupName: idle, minReplicas: 5, suspend: true, template: {1}}}]",
                   ATemplate(0), ATemplate(1)))});
  const auto of_group = [](const std::string& group) {
    return P("r-" + group).owned_by("RayCluster", "r", "ray.io/v1").label("ray.io/group: " + group);
  };
  cluster.apply(of_group("headgroup").asking("cpu: 1"));
  cluster.apply(of_group("gpu").times(6));
  EXPECT_EQ(cluster.running("r"), 0);
  cluster.end("other");
  EXPECT_EQ(cluster.running("r"), 4);

  // Ray goes on with the workers that it has.
  cluster.end("r-gpu-3");
  cluster.end("r-gpu-4");
  cluster.end("r-gpu-5");
  cluster.fail("r-gpu-0");
  cluster.fail("r-gpu-1");
  cluster.wait(600);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  EXPECT_EQ(cluster.free_gpu(), kWholeGpu * 2);
}

TEST(Owners, EachGroupOfALeaderWorkerSetIsAGang) {
  TeamCluster cluster({GpuNode("a", 2), ALeaderWorkerSet("s", 1, "LeaderCreated")});
  for (const int index : {0, 1}) {
    for (const int group : {0, 1}) cluster.apply(OfGroup("s", group, index));
  }
  EXPECT_EQ(cluster.running("s-0"), 2);
  EXPECT_EQ(cluster.running("s-1"), 0);
}

TEST(Owners, APodGangOfGroveNeedsTheMinimumOfEachClique) {
  TeamCluster cluster(
      {GpuNode("a", 8),
       AnOwner("scheduler.grove.io/v1alpha1", "PodGang", "g",
               "podgroups: [{name: prefill, minReplicas: 1}, {name: decode, minReplicas: 2}]")});
  const auto of_clique = [](const std::string& clique) {
    return P("g-" + clique).label("grove.io/podgang: g, grove.io/podclique: " + clique);
  };
  cluster.apply(of_clique("decode").times(3));
  EXPECT_EQ(cluster.running("g"), 0);
  cluster.apply(of_clique("prefill"));
  EXPECT_EQ(cluster.running("g"), 4);
}

TEST(Owners, TheirLabelsAndAnnotationsHoldForPodsThatDoNotSayOtherwise) {
  TeamCluster cluster({GpuNode("a", 2, "", "T4|A10"), AQueue("ours", ""), AQueue("theirs", ""),
                       AnOwner("apps/v1", "Deployment", "d", "template: " + ATemplate(1),
                               "labels: {kerf.dev/queue: ours}, annotations: {kerf.dev/gpu-models: "
                               "A10, kerf.dev/run-time: 1h}"),
                       AnOwner("apps/v1", "ReplicaSet", "r", "template: " + ATemplate(1),
                               "ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: d, "
                               "controller: true}]")});
  cluster.apply(P("plain").owned_by("ReplicaSet", "r", "apps/v1"));
  cluster.apply(P("own")
                    .owned_by("ReplicaSet", "r", "apps/v1")
                    .in("theirs")
                    .lasting("2h")
                    .note("kerf.dev/gpu-models: T4"));
  EXPECT_EQ(cluster.state("plain"), "a:1");
  EXPECT_EQ(cluster.state("own"), "a:0");
  EXPECT_EQ(GpusIn(cluster.queue("ours").used), 1);
  EXPECT_EQ(cluster.pod("plain").constraints->scheduling->run_time, Millis(3'600'000));
  EXPECT_EQ(cluster.pod("own").constraints->scheduling->run_time, Millis(7'200'000));

  cluster.apply({AnOwner("apps/v1", "Deployment", "d", "", "labels: {kerf.dev/queue: theirs}")});
  EXPECT_EQ(GpusIn(cluster.queue("theirs").used), 2);
  cluster.apply(
      {AnOwner("apps/v1", "Deployment", "d", "", "annotations: {kerf.dev/run-time: soon}"),
       P("new").owned_by("ReplicaSet", "r", "apps/v1").yaml()});
  EXPECT_THAT(cluster.state("new"), HasSubstr("In its Deployment \"d\", metadata.annotations"));
}

TEST(Owners, EachAnnotationIsInheritedOnItsOwnAndAPodMayAskForTheDefault) {
  TeamCluster cluster(
      {GpuNode("a", 1),
       AnOwner("apps/v1", "Deployment", "d", "template: " + ATemplate(1),
               "annotations: {kerf.dev/isolation: mig, kerf.dev/eviction-notice: 1m}"),
       AnOwner("apps/v1", "ReplicaSet", "r", "template: " + ATemplate(1),
               "annotations: {kerf.dev/gpu-models: T4}, ownerReferences: [{apiVersion: apps/v1, "
               "kind: Deployment, name: d, controller: true}]")});
  cluster.apply(P("plain").share(100).owned_by("ReplicaSet", "r", "apps/v1"));
  cluster.apply(P("own")
                    .share(100)
                    .owned_by("ReplicaSet", "r", "apps/v1")
                    .note("kerf.dev/isolation: none, kerf.dev/eviction-notice: 0s"));
  EXPECT_TRUE(cluster.pod("plain").request.is_isolated());
  EXPECT_EQ(cluster.pod("plain").request.models.size(), 1);
  EXPECT_EQ(cluster.pod("plain").constraints->scheduling->notice, Millis(60'000));
  EXPECT_EQ(cluster.state("own"), "a:0");
  EXPECT_EQ(cluster.pod("own").constraints->scheduling->notice, Millis());
}

TEST(Owners, ThoseThatOwnEachOtherStopNothing) {
  const auto owned_by = [](const std::string& name, const std::string& owner) {
    return AnOwner("batch/v1", "Job", name, "",
                   "ownerReferences: [{apiVersion: batch/v1, kind: Job, controller: true, name: " +
                       owner + "}]");
  };
  TeamCluster cluster({GpuNode("a", 1), owned_by("x", "y"), owned_by("y", "x"), OfJob("x").yaml()});
  EXPECT_EQ(cluster.running("x"), 1);
}

TEST(ConfiguredKinds, DescribeAnotherOperatorsPods) {
  const WorkloadKinds kinds = ValueOf(WorkloadKinds::parse(R"(
version: 1
kinds:
  - apiVersion: example.com/v1
    kind: Trainer
    resource: trainers
    roleLabel: example.com/role
    podSets:
      - {role: leader, count: 1}
      - {role: worker, countAt: spec.workers.count, templateAt: spec.workers.pod, staged: true}
)",
                                                           "kinds.yaml"));
  TeamCluster cluster({GpuNode("a", 4), AnOwner("example.com/v1", "Trainer", "t",
                                                "workers: {count: 2, pod: " + ATemplate(1) + "}")},
                      {"best-fit"}, kinds);
  cluster.apply(
      P("t-leader").owned_by("Trainer", "t", "example.com/v1").label("example.com/role: leader"));
  EXPECT_EQ(cluster.running("t"), 1);
  EXPECT_EQ(cluster.free_gpu(), kWholeGpu);
}

TEST(ConfiguredKinds, AreRefusedWithThePlaceAndTheCause) {
  const auto error_of = [](const std::string& entry) {
    return WorkloadKinds::parse("version: 1\nkinds:\n- {" + entry + "}", "kinds.yaml")
        .error()
        .message;
  };
  const std::string names = "apiVersion: example.com/v1, kind: Trainer, resource: trainers, ";
  EXPECT_THAT(error_of(names + "podsets: []"), HasSubstr("kinds.yaml:3"));
  EXPECT_THAT(error_of(names + "podSets: [{role: a}, {role: b}]"),
              HasSubstr("roleLabel is missing"));
  EXPECT_THAT(error_of(names + "podSets: [{staged: true}]"), HasSubstr("templateAt is missing"));
  EXPECT_THAT(error_of("apiVersion: batch/v1, kind: Job, resource: jobs"), HasSubstr("built in"));
  EXPECT_THAT(error_of("apiVersion: a/v1, kind: A, resource: 'x?y'"),
              HasSubstr("such as trainers"));
}

}  // namespace
}  // namespace kerf::test
