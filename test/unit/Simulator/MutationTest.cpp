// Damaged PTX gives a result or a diagnostic, never a crash or a hang. For a longer search, build
// with NEREID_SANITIZE and set NEREID_MUTATIONS, NEREID_MUTATION_SEED and NEREID_PTX_FOLDER.

#include "triton/Simulator/Simulator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <regex>
#include <sstream>

using namespace nereid::sim;

namespace {

using Tokens = std::vector<std::string>;

std::string setting(const char *name, const char *fallback) {
  const char *text = std::getenv(name);
  return text ? text : fallback;
}

std::vector<std::string> readFolder(const std::filesystem::path &folder) {
  std::vector<std::string> texts;
  for (const auto &entry : std::filesystem::directory_iterator(folder))
    if (entry.path().extension() == ".ptx")
      texts.push_back((std::ostringstream() << std::ifstream(entry.path()).rdbuf()).str());
  std::ranges::sort(texts);
  return texts;
}

/// Words, modifiers with their dot, and single other characters.
Tokens split(const std::string &text) {
  auto continuesWord = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '%'; };
  Tokens tokens;
  for (char c : text) {
    if (tokens.empty() || !continuesWord(c) ||
        !(continuesWord(tokens.back().back()) || tokens.back() == "."))
      tokens.emplace_back();
    tokens.back() += c;
  }
  return tokens;
}

/// Most changes put a token in the place of one like it, so that the result often still runs.
std::string mutate(Tokens tokens, std::mt19937_64 &random) {
  static const Tokens numbers = {"0",
                                 "1",
                                 "2",
                                 "3",
                                 "7",
                                 "16",
                                 "31",
                                 "32",
                                 "33",
                                 "64",
                                 "255",
                                 "256",
                                 "4096",
                                 "-1",
                                 "-16",
                                 "2147483647",
                                 "4294967295",
                                 "4294967296",
                                 "0x8000000000000000",
                                 "0f7FC00000",
                                 "1e300"};
  static const Tokens modifiers = {".pred", ".b8",  ".s8",     ".s16",   ".u16x2", ".s64",
                                   ".b64",  ".f16", ".bf16x2", ".tf32",  ".f64",   ".e5m2",
                                   ".v2",   ".v8",  ".local",  ".const", ".param", ".sat",
                                   ".wide", ".x1",  ".rm",     ".5d"};
  auto pick = [&](const Tokens &from) { return from[random() % from.size()]; };
  auto kindOf = [](const std::string &token) {
    return token.empty()                   ? ' '
           : std::isdigit(token[0] & 0x7f) ? '0'
           : std::isalpha(token[0] & 0x7f) ? 'a'
                                           : token[0];
  };
  for (unsigned changes = 1 + random() % 3; changes;) {
    std::string &token = tokens[random() % tokens.size()];
    char kind = kindOf(token);
    unsigned choice = random() % 64;
    if (choice == 0) {
      token = std::string(1, static_cast<char>(random()));
    } else if (choice == 1) {
      token = random() % 2 ? "" : token + pick(tokens);
    } else if (kind == '0' || (kind == '.' && choice < 24)) {
      token = pick(kind == '0' ? numbers : modifiers);
    } else if (kind == '.' || kind == 'a' || kind == '%') {
      std::string other;
      while (kindOf(other = pick(tokens)) != kind) {
      }
      token = other;
    } else {
      continue;
    }
    --changes;
  }
  std::string text;
  for (const std::string &token : tokens)
    text += token;
  return text;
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
  uint64_t polls = 0;
};

/// Each pointer gets a buffer, and every other parameter is 64. Returns how the run ended.
std::string run(const std::string &ptx, ImpatientHost host) {
  struct alignas(128) Page {
    std::array<std::byte, 1 << 16> bytes;
  };
  static const std::regex blockSize(R"(\.reqntid (\d{1,3})\b)");
  try {
    Kernel kernel(ptx);
    std::vector<std::byte> parameters(kernel.parameterBytes());
    std::vector<std::unique_ptr<Page>> pages;
    std::vector<Buffer> buffers;
    for (const Parameter &parameter : kernel.parameters()) {
      uint64_t value = 64;
      if (parameter.size == sizeof(value)) {
        value = reinterpret_cast<uint64_t>(pages.emplace_back(std::make_unique<Page>()).get());
        buffers.push_back({parameter.name, value, sizeof(Page), value});
      }
      std::memcpy(parameters.data() + parameter.offset, &value,
                  std::min<size_t>(parameter.size, sizeof(value)));
    }
    std::smatch match;
    uint32_t threads = std::regex_search(ptx, match, blockSize) ? std::stoi(match[1]) : 64;
    kernel.launch({{1, 1, 1}, {threads, 1, 1}, 96 << 10, false, parameters, buffers}, host);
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

TEST(Mutation, SeedsRunClean) {
  for (const std::string &ptx : readFolder(SEED_FOLDER)) {
    ImpatientHost host;
    host.chosen.globalRaces = true;
    host.polls = UINT64_MAX;
    EXPECT_EQ(run(ptx, host), "result");
  }
}

TEST(Mutation, GivesAResultOrADiagnostic) {
  std::vector<Tokens> seeds;
  for (const std::string &ptx : readFolder(setting("NEREID_PTX_FOLDER", SEED_FOLDER)))
    seeds.push_back(split(ptx));
  std::mt19937_64 random(std::stoull(setting("NEREID_MUTATION_SEED", "0")));
  std::map<std::string, unsigned> endings;
  for (uint64_t left = std::stoull(setting("NEREID_MUTATIONS", "5000")); left; --left) {
    ImpatientHost host;
    host.chosen = {.warnOutOfBounds = left % 3 == 0,
                   .globalRaces = left % 2 == 0,
                   .profile = left % 5 == 0,
                   .seed = left};
    ++endings[run(mutate(seeds[left % seeds.size()], random), host)];
  }
  std::cout << testing::PrintToString(endings) << "\n";
  // Otherwise the mutants would be testing the parser alone.
  for (const char *ending : {"result", "refused", "out-of-bounds", "race"})
    EXPECT_GT(endings[ending], 0U) << ending;
}

TEST(Mutation, TruncatedTextIsRefused) {
  for (const std::string &ptx : readFolder(SEED_FOLDER))
    for (size_t length = 0; length < ptx.rfind("\n}\n"); ++length)
      EXPECT_THROW(Kernel(ptx.substr(0, length)), PtxError) << length;
}

} // namespace
