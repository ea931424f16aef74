#include "sim/trace/openb.h"

#include <gtest/gtest.h>

#include "support/results.h"

namespace kerf::test {
namespace {

constexpr const char* kHeader = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n";

Result<std::vector<Pod>> Pods(const std::string& text) {
  Warnings warnings;
  return parse_openb_pods("pods.csv", text, warnings);
}

std::string Refusal(const std::string& rows) { return ErrorOf(Pods(kHeader + rows)); }

TEST(OpenbPods, FilesAsPeopleSaveThemReadAsTheCleanOne) {
  const std::vector<Pod> clean = {
      {"a", {MilliCpu(4000), kMebibyte * 100'000, GpuDemand::share(MilliGpu(460)), {"A10", "T4"}}},
      {"b", {MilliCpu(500), kMebibyte * 64, GpuDemand::whole(2)}}};
  const std::string header = kHeader;
  const std::vector<std::pair<std::string, std::string>> files = {
      {"clean", header + "a,4000,100000,1,460,T4|A10\nb,500,64,2,1000,\n"},
      {"columns",
       "GPU "
       "Spec,qos,NAME,Gpu_Milli,num_gpu,memory_mib,cpu_milli\nT4|A10|T4,LS,a,460,1,100000,4000\n,"
       "BE,b,1000,2,64,500"},
      {"title", "Pods by name, cpu_milli and 5\" disks\n\n" + header +
                    "\na,4000,100000,1,460,T4|A10\n,,,,,\n \nb,500,64,2,1000,\n\n"},
      {"pandas",
       ',' + header + "0,a,4000.0,100000.0,1,460.0,T4|A10\n1,b,500.0,64.0,2,1000.0,nan\n"},
      {"pandas, %.3f",
       header +
           "a,4000.000,100000.000,1.000,460.000,T4|A10\nb,500.000,64.000,2.000,1000.000,<NA>\n"},
      {"R write.csv",
       "\"\",\"name\",\"cpu_milli\",\"memory_mib\",\"num_gpu\",\"gpu_milli\",\"gpu_spec\"\n\"1\","
       "\"a\",4000,1e+05,1,460,\"T4|A10\"\n\"2\",\"b\",500,64,2,1000,NA\n"},
      {"R write.table",
       "\"name\" \"cpu_milli\" \"memory_mib\" \"num_gpu\" \"gpu_milli\" \"gpu_spec\"\n\"1\" \"a\" "
       "4000 1e+05 1 460 \"T4|A10\"\n\"2\" \"b\" 500 64 2 1000 NA\n"},
      {"Excel, German",
       "sep=;\nname;cpu_milli;memory_mib;num_gpu;gpu_milli;gpu_spec;;\na;4.000;100.000,00;1;460;T4|"
       "A10;;\nb;500;64;2;1.000;;;\n"},
      {"Excel, English", header + "a,\"4,000\",1.00E+05,1,460,T4|A10\nb,500,64,2,\"1,000\",#N/A\n"},
      {"Excel, French",
       "name\tcpu_milli\tmemory_mib\tnum_gpu\tgpu_milli\tgpu_"
       "spec\na\t4\u202f000\t100\u00a0000\t1\t460\tT4|A10\nb\t500\t64\t2\t1000\t\n"},
      {"typed", header + "# a note\n a , 4000 , 100000 , 1 , 460 , T4 | A10\nb,500,64,2,,\n"},
      {"summed",
       header + "a,4000,100000,1,460,T4|A10\nb,500,64,2,1000,\nTotal,4500,100064,3,1460,"},
      {"joined", header + "a,4000,100000,1,460,T4|A10\n" + header + "b,500,64,2,1000,\n"},
  };
  for (const auto& [form, text] : files) {
    const auto pods = Pods(text);
    EXPECT_TRUE(pods && *pods == clean) << form << ": " << ErrorOf(pods);
  }
}

TEST(OpenbPods, ABadNumberGivesFileLineAndCause) {
  EXPECT_EQ(Refusal("a,1,1,0,0,\n\nb,-4,1,0,0,"),
            "pods.csv:4: cpu_milli is \"-4\", but it cannot be negative.");
  EXPECT_EQ(Refusal("a,18446744073709551617,1,0,0,"),
            "pods.csv:2: cpu_milli is \"18446744073709551617\", but the limit is 10000000000.");
  EXPECT_EQ(Refusal("a,1,17592186044416,0,0,"),
            "pods.csv:2: memory_mib is \"17592186044416\", but the limit is 68719476736.");
  EXPECT_EQ(Refusal("a,1,1,0.5,0,"), "pods.csv:2: num_gpu is \"0.5\", not a whole number.");
  EXPECT_EQ(Refusal("a,nan,1,0,0,"), "pods.csv:2: cpu_milli is \"nan\", not a number.");
  EXPECT_EQ(Refusal("a,1,1,1,,"), "pods.csv:2: gpu_milli is empty, but it needs a number.");
  EXPECT_EQ(Refusal("a,4.000,1,0,0,"),
            "pods.csv:2: cpu_milli is \"4.000\", which could have decimals or thousands. Save "
            "numbers as plain digits.");
}

TEST(OpenbPods, ASenselessGpuRequestSaysWhatToDo) {
  EXPECT_EQ(Refusal("a,1,1,1,1500,"),
            "pods.csv:2: gpu_milli is 1500, but a share of one GPU is at most 1000. For two whole "
            "GPUs, set num_gpu to 2.");
  EXPECT_EQ(Refusal("a,1,1,1,0,"),
            "pods.csv:2: gpu_milli is 0, but num_gpu is 1. For no GPU, set it to 0.");
  EXPECT_EQ(Refusal("a,1,1,0,500,"),
            "pods.csv:2: gpu_milli is 500, but num_gpu is 0. For a share, set it to 1.");
  EXPECT_EQ(Refusal("a,1,1,2,500,"),
            "pods.csv:2: gpu_milli is 500, but num_gpu is 2. A pod with several GPUs takes 1000 of "
            "each.");
}

TEST(OpenbPods, ABrokenRowOrHeaderGivesFileLineAndCause) {
  EXPECT_EQ(Refusal("a,1,1,0,0,\na,1,1,0,0,"),
            "pods.csv:3: name \"a\" is a duplicate: line 2 has it too.");
  EXPECT_EQ(Refusal("\"a\nb\",1,1,0,0,\nc,1,1"),
            "pods.csv:4: the row is cut off: it has 3 cells, but the header has 6.");
  EXPECT_EQ(Refusal("a,4,000,1,0,0,T4"),
            "pods.csv:2: the row has 7 cells, but the header has 6. Does a cell need quotes?");
  EXPECT_EQ(Refusal("a,1,1,0,0,\"T4\nb,1,1,0,0,"),
            "pods.csv:2: the file ends inside a quoted cell. Is it cut off?");
  EXPECT_EQ(ErrorOf(Pods("Title\nname,cpu_milli,num_gpu,gpu_milli\n")),
            "pods.csv:2: the column memory_mib is missing. The header needs name, cpu_milli, "
            "memory_mib, num_gpu, gpu_milli.");
  EXPECT_EQ(ErrorOf(Pods(std::string("Name,") + kHeader)),
            "pods.csv:1: columns 1 and 2 are both name. Remove one.");
}

TEST(OpenbPods, APodMayBeCalledTotal) {
  EXPECT_EQ(ValueOf(Pods(kHeader + std::string("a,1,1,0,0,\nb,1,1,0,0,\ntotal,1,1,0,0,"))).size(),
            3);
}

TEST(OpenbPods, AMisnamedModelColumnIsWarnedOf) {
  Warnings warnings;
  ValueOf(
      parse_openb_pods("f", "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_model\n", warnings));
  EXPECT_EQ(warnings,
            Warnings{"f: the column \"gpu_model\" is ignored. Models are read from gpu_spec."});
}

TEST(OpenbNodes, ANodeNamesOneModelOrOneForEachGpu) {
  const auto nodes = [](const std::string& rows) {
    return parse_openb_nodes("nodes.csv", "sn,cpu_milli,memory_mib,gpu,model\n" + rows);
  };
  const std::vector<Node> read = ValueOf(nodes("a,1,1,2,T4\nb,1,1,2,3090|3070\nc,1,1,0,nan"));
  EXPECT_EQ(read.at(0).gpus.at(1).product, "T4");
  EXPECT_EQ(read.at(1).gpus.at(1).product, "3070");
  EXPECT_TRUE(read.at(2).gpus.empty());
  EXPECT_EQ(ErrorOf(nodes("a,1,1,3,T4|A10")),
            "nodes.csv:2: model names 2 models for 3 GPUs. Name one for all, or one for each.");
  EXPECT_EQ(ErrorOf(nodes("a,1,1,65,T4")), "nodes.csv:2: gpu is \"65\", but the limit is 64.");
}

}  // namespace
}  // namespace kerf::test
