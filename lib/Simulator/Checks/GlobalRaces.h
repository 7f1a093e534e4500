// Finds races on global memory, within a program and between programs.
//
// A cell of memory keeps two accesses of each use: the latest, and the most distant earlier one
// that the latest does not follow. Its size is that of the smallest access to its page.

#pragma once

#include "Checks/Knowledge.h"
#include "Checks/Shadow.h"

namespace nereid::sim {

class Program;
class Warp;

/// What the programs of a launch have done to global memory. All host threads share it.
class AccessHistory {
public:
  static constexpr uint64_t pageBytes = 4096;

  /// One instruction of one warp.
  struct Record {
    uint64_t program : 59;
    uint64_t warp : 5;
    uint32_t time;
    uint32_t instruction : 24;
    uint32_t agent : 8;

    bool operator==(const Record &) const = default;
  };

  /// A record's index times 32, and a lane; 0 for no access.
  using Mark = uint32_t;

  /// Each use has the plane of its number, and the next one for the earlier access.
  enum Plane : uint8_t { Write = 0, Read = 2, StrongWrite = 4, StrongRead = 6, Released = 8 };

  struct Page {
    uint32_t get(unsigned plane, uint32_t cell) const {
      return planes[plane] ? planes[plane][cell] : 0;
    }
    void set(unsigned plane, uint32_t cell, uint32_t value);
    void split(unsigned newShift);

    std::mutex mutex;
    /// Cells have 2 to this power bytes.
    unsigned shift = 4;
    std::array<std::unique_ptr<uint32_t[]>, Released + 1> planes;
  };

  Page &pageAt(uint64_t number);

  Log<Record> records;
  ReleaseGraph graph;

private:
  std::mutex mutex;
  std::unordered_map<uint64_t, Page> pages;
};

/// One program's part in the history.
class GlobalRaces {
public:
  GlobalRaces(AccessHistory &history, Program &program);

  void start();
  Knowledge &knowledgeOf(const Warp &warp);

  /// The compiler brackets the stores of one tile, none of which comes before another.
  void beginTile(const Warp &warp);
  void endTile(const Warp &warp);

  /// The accesses of one instruction. It keeps the page of its latest one locked.
  class Visit {
  public:
    Visit(Warp &warp, const Actor &actor);

    void read(unsigned lane, uint64_t address, uint32_t size);
    /// After a strong read has got its value.
    void acquire(uint64_t address, uint32_t size);
    /// Also copies the bytes, so that no other host thread finds the mark without them.
    void write(unsigned lane, uint64_t address, uint32_t size, const std::byte *data);
    /// Call `hold` before an atomic changes memory, and this after.
    void update(unsigned lane, uint64_t address, uint32_t size, bool hasChanged);
    void hold(uint64_t address);

  private:
    using Mark = AccessHistory::Mark;
    using Plane = AccessHistory::Plane;

    template <typename Action>
    void forEachCell(unsigned lane, uint64_t address, uint32_t size, Action action);
    void readCell();
    void writeCell(bool hasChanged);
    void remember(Plane use);
    void expectOrdered(Plane use, bool isWrite);
    bool follows(Mark earlier);
    bool followsInProgram(Mark earlier) const;
    unsigned distanceTo(Mark earlier) const;
    bool isExcused(Mark earlier, Plane use, bool isWrite) const;
    [[noreturn]] void report(Mark earlier, Plane use, bool isWrite) const;
    const AccessHistory::Record &recordOf(Mark earlier) const {
      return races.history.records[earlier / warpSize];
    }

    Warp &warp;
    GlobalRaces &races;
    Knowledge &knowledge;
    const bool isStrong;
    const bool isAtomicInProgramOnly;
    Mark mark;
    /// A record that all lanes have been shown to follow.
    uint32_t followed = 0;
    /// What the instruction releases, and the latest node that it was joined with and gave.
    std::optional<Node> releasing;
    std::pair<Node, Node> joined;

    std::unique_lock<std::mutex> lock;
    AccessHistory::Page *page = nullptr;
    uint64_t pageNumber = 0;
    uint32_t cell = 0;
  };

private:
  struct WarpState {
    uint32_t latestRecord = 0;
    /// Records after this one belong to the tile that is being stored.
    std::optional<uint32_t> beforeTile;
  };

  AccessHistory &history;
  Program &program;
  std::vector<Knowledge> knowledge;
  std::vector<WarpState> states;
  std::array<std::pair<uint64_t, AccessHistory::Page *>, 256> recentPages{};
};

} // namespace nereid::sim
