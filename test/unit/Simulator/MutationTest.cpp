// Damaged PTX gives a result or a diagnostic, never a crash or a hang. `docs/simulator.md` says how
// to make a longer search of this test.

#include "Mutator.h"

#include "triton/Simulator/Simulator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <unistd.h>

using namespace nereid::sim;

namespace {

constexpr unsigned mutantsByDefault = 2000;
constexpr unsigned secondsForOneMutant = 120;

uint64_t numberIn(const char *variable) {
  const char *text = std::getenv(variable);
  return text ? std::stoull(text) : 0;
}

std::vector<std::string> readFolder(const std::filesystem::path &folder) {
  std::vector<std::string> texts;
  for (const auto &entry : std::filesystem::recursive_directory_iterator(folder))
    if (entry.path().extension() == ".ptx")
      texts.push_back((std::ostringstream() << std::ifstream(entry.path()).rdbuf()).str());
  std::ranges::sort(texts);
  return texts;
}

struct Stopped {};

/// A mutant may rightly run for ever, so this stops it as Ctrl-C would.
struct ImpatientHost : Host {
  Options options() override { return chosen; }
  void poll() override {
    if (polls-- == 0)
      throw Stopped();
  }

  Options chosen;
  uint64_t polls = 1;
};

/// Each pointer gets a buffer, each tensor map a matrix of halves, and every other parameter is 64.
class Arguments {
public:
  /// The buffers repeat the bytes of `contents`.
  Arguments(const Kernel &kernel, uint64_t contents) : bytes(kernel.parameterBytes()) {
    for (const Parameter &parameter : kernel.parameters()) {
      std::byte *slot = bytes.data() + parameter.offset;
      if (parameter.size == 128) {
        auto map = encodeTensorMap({.dataType = 6,
                                    .rank = 2,
                                    .address = addBuffer(parameter, contents),
                                    .shape = {100, 100},
                                    .strides = {256},
                                    .box = {64, 64},
                                    .swizzle = 3});
        std::ranges::copy(map, slot);
      } else {
        uint64_t value = parameter.size == 8 ? addBuffer(parameter, contents) : 64;
        std::copy_n(reinterpret_cast<std::byte *>(&value), std::min(parameter.size, 8U), slot);
      }
    }
  }

  std::vector<std::byte> bytes;
  std::vector<Buffer> buffers;

private:
  struct alignas(128) Page {
    std::array<uint64_t, 8192> words;
  };

  uint64_t addBuffer(const Parameter &parameter, uint64_t contents) {
    Page &page = *pages.emplace_back(std::make_unique_for_overwrite<Page>());
    page.words.fill(contents);
    auto address = reinterpret_cast<uint64_t>(&page);
    buffers.push_back({parameter.name, address, sizeof(Page), address});
    return address;
  }

  std::vector<std::unique_ptr<Page>> pages;
};

uint32_t threadsOf(const std::string &ptx) {
  size_t directive = ptx.find(".reqntid");
  return directive == std::string::npos ? 128 : std::strtoul(&ptx[directive + 8], nullptr, 10);
}

/// Returns how the run ended.
std::string run(const std::string &ptx, ImpatientHost host, uint32_t programs, uint64_t contents) {
  try {
    Kernel kernel(ptx);
    Arguments arguments(kernel, contents);
    kernel.launch(
        {.grid = {programs, 1, 1},
         .block = {threadsOf(ptx), 1, 1},
         .dynamicSharedBytes = ptx.find(".extern .shared") == std::string::npos ? 0U : 64U << 10,
         .parameters = arguments.bytes,
         .buffers = arguments.buffers},
        host);
    return "result";
  } catch (const PtxError &) {
    return "refused";
  } catch (const std::invalid_argument &) {
    return "refused";
  } catch (const KernelFault &fault) {
    return std::string(toString(fault.kind));
  } catch (Stopped) {
    return "stopped";
  }
}

/// Varies the checks, the grid and the data too.
std::string runInSomeWay(const std::string &ptx, std::mt19937_64 &random) {
  ImpatientHost host;
  host.chosen = {.warnOutOfBounds = random() % 3 == 0,
                 .globalRaces = random() % 2 == 0,
                 .profile = random() % 5 == 0,
                 .seed = random(),
                 .threads = random() % 16 ? 1U : 2U};
  uint32_t programs = random() % 8 ? 1 : 3;
  return run(ptx, host, programs, random() % 3 ? 0 : random());
}

TEST(Mutation, SeedsRunClean) {
  for (const std::string &ptx : readFolder(SEED_FOLDER)) {
    ImpatientHost host;
    host.chosen.globalRaces = true;
    host.polls = UINT64_MAX;
    EXPECT_EQ(run(ptx, host, 1, 0), "result");
  }
}

TEST(Mutation, GivesAResultOrADiagnostic) {
  std::vector<std::string> seeds = readFolder(SEED_FOLDER);
  size_t ownSeeds = seeds.size();
  if (const char *folder = std::getenv("NEREID_PTX_FOLDER"))
    std::ranges::move(readFolder(folder), std::back_inserter(seeds));
  std::mt19937_64 random(numberIn("NEREID_MUTATION_SEED"));
  Mutator mutator(seeds, random());

  // After a crash or a hang the file remains, with the mutant at fault in it.
  std::string current = testing::TempDir() + "mutant-" + std::to_string(getpid()) + ".ptx";
  std::cout << seeds.size() << " seeds; the current mutant is in " << current << "\n" << std::flush;
  std::map<std::string, unsigned> endings;
  unsigned count = 0;
  for (auto ticks = static_cast<std::clock_t>(numberIn("NEREID_MUTATION_SECONDS") * CLOCKS_PER_SEC);
       ticks ? std::clock() < ticks : count < mutantsByDefault; ++count) {
    // Our own seeds are small and hold the most kinds of instruction, so they get half the turns.
    std::string mutant = mutator.mutate(random() % (count % 2 ? ownSeeds : seeds.size()));
    std::ofstream(current) << mutant;
    alarm(secondsForOneMutant);
    ++endings[runInSomeWay(mutant, random)];
  }
  alarm(0);
  std::filesystem::remove(current);

  std::cout << count << " mutants: " << testing::PrintToString(endings) << "\n";
  EXPECT_LT(endings["refused"], count / 2) << "the mutants test little but the parser";
  for (const char *ending : {"result", "refused", "out-of-bounds", "race"})
    EXPECT_GT(endings[ending], 0U) << ending;
}

TEST(Mutation, TruncatedTextIsRefused) {
  for (const std::string &ptx : readFolder(SEED_FOLDER))
    for (size_t length = 0; length < ptx.rfind("\n}\n"); ++length)
      EXPECT_THROW(Kernel(ptx.substr(0, length)), PtxError) << length;
}

} // namespace
