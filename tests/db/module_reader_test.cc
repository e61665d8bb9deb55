#include "db/kernelbench/module_reader.h"

#include <gtest/gtest.h>

#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "db/kernelbench/catalog.h"
#include "tests/test_data.h"

namespace kerneldb::kernelbench {
namespace {

// The inputs and scalars, as the catalog spells them.
std::string FactsIn(const std::string& source) {
  const auto fields =
      Split(CatalogLine(
                PinnedProblem{{"level1", "1_x.py", std::make_shared<Module>(ReadModule(source))}}),
            '\t');
  return std::string(Trim(fields[5] + ' ' + fields[6]));
}

std::string FactsOf(const std::string& constants, const std::string& inputs) {
  return FactsIn(constants + "\ndef get_inputs():\n    " + inputs + '\n');
}

TEST(ModuleReader, NamesInputsAndAxes) {
  EXPECT_EQ(
      FactsOf("M = 2; N = M * 4", "A = torch.rand(M, N + 1)\n    return [A, torch.randn((N, 3))]"),
      "a:fp32:m=2,9 input_2:fp32:n=8,3");
  EXPECT_EQ(FactsOf("n = 2", "s = torch.rand(()); return [torch.rand(n) * s]"), "input_2:fp32:n=2");
  EXPECT_EQ(FactsOf("N = 2\nn = 3", "k = N; return [torch.rand(N, n, k)]"), "input_1:fp32:n=2,3,2");
}

TEST(ModuleReader, FollowsEveryFormOfAssignment) {
  EXPECT_EQ(FactsOf("a, b = 1, 2\nc = d = 3\ne: int = 4\ne *= 2\n(f, g) = (5, 6)\nif a:\n  a = "
                    "9\nif b: c = 7; d = 7",
                    "return [torch.rand(a, b, c, d, e, g)]"),
            "input_1:fp32:a=1,b=2,c=3,d=3,e=8,g=6");
}

TEST(ModuleReader, ComputesAsPythonDoes) {
  EXPECT_EQ(FactsOf("s = (4, 5)",
                    "return [torch.rand(2 + 3 * 4, 2 ** 3 ** 2, 9 - 3 - 2, 7 // 2, -7 % 4, "
                    "1 << 2 + 1, 5 + -2 ** 2, (1 + 2) * 1_000, s[-1])]"),
            "input_1:fp32:14,512,4,3,1,8,1,3000,5");
}

TEST(ModuleReader, ExpandsTuplesAndShapes) {
  EXPECT_EQ(FactsOf("n = 3\nshape = (n, 2 * 2)",
                    "x = torch.rand(7, *shape)\n    y = torch.rand(shape)\n    z = "
                    "torch.randint(0, 2, x.shape)"),
            "x:fp32:7,n=3,4 y:fp32:n=3,4 z:int64:7,n=3,4");
}

TEST(ModuleReader, TakesTheLastCastThenTheKeyword) {
  EXPECT_EQ(FactsOf("",
                    "return [torch.rand(1, dtype=torch.bfloat16), torch.randint(2, "
                    "size=(1,)).float().cuda().half(),"
                    " torch.rand(1, dtype=torch.half).to(torch.float64)]"),
            "input_1:bf16:1 input_2:fp16:1 input_3:fp64:1");
}

TEST(ModuleReader, TakesScalarsThatAreNumbersAndNoAxes) {
  EXPECT_EQ(FactsIn("n = 2\nEps = -1e-5\nbias = True\nk = 3\nsize = (1, 2)\nm = 4\n"
                    "def get_inputs(): return [torch.rand(n)]\n"
                    "def get_init_inputs():\n  return [n, Eps, bias, k, size, 5, (m, m)]\n"),
            "input_1:fp32:n=2 eps=-1e-05 k=3");
}

TEST(ModuleReader, IsNotMisledByStringsCommentsOrLineEnds) {
  EXPECT_EQ(
      FactsIn("\uFEFFn = \\\r\n  2 # n = 5\r\n'''\r\nn = 6\r\n'''\r\ndef get_inputs():\r\n"
              "\t\"torch.rand(9)\"\r\n# torch.rand(8)\r\n\r\n\treturn [torch.rand(\r\nn,\r\n)]\r\n"
              "def other():\r\n\treturn torch.rand(7)"),
      "input_1:fp32:n=2");
}

TEST(ModuleReader, RefusesToGuess) {
  for (const char* size : {"n", "True", "half", "8 / 2", "f(2)", "2 ** 64", "1 // 0", "-1", "(2"}) {
    EXPECT_THROW(
        FactsOf("n = config.n\nhalf = 0.5", std::string("return [torch.rand(") + size + ")]"),
        Error)
        << size;
  }
  EXPECT_THROW(FactsIn("x = 1"), Error);
}

using PinnedCatalog = TestWithData;

TEST_F(PinnedCatalog, HasTheShapesOfAllProblems) {
  std::ifstream table(data() / "kernelbench/input_shapes.tsv");
  std::string line;
  std::getline(table, line);
  int problems = 0;
  for (; std::getline(table, line); ++problems) {
    const std::vector<std::string> fields = Split(line, '\t');
    const std::vector<std::string> path = Split(fields.at(0), '/');
    const PinnedProblem* pinned = FindPinned(path.at(0), path.at(1));
    ASSERT_NE(pinned, nullptr) << line;
    std::vector<std::string> inputs;
    for (const Input& input : pinned->problem.module->inputs) {
      std::string sizes;
      for (const Dimension& dimension : input.shape) sizes += ',' + std::to_string(dimension.size);
      inputs.push_back(input.dtype + '[' + sizes.substr(1) + ']');
    }
    EXPECT_EQ(Join(inputs, ";"), fields.at(1)) << fields[0];
  }
  EXPECT_EQ(problems, 270);
}

}  // namespace
}  // namespace kerneldb::kernelbench
