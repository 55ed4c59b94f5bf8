// A PostgreSQL store when a host stops, or its server crashes, waits or is fenced.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "store/committer.hpp"
#include "store/postgres_store.hpp"
#include "store/stores.hpp"

namespace wg::store {

using namespace std::chrono_literals;
using testing::error_of;
using testing::Postgres;

TEST_CASE("a host that is stopped at any moment holds up no other" * doctest::test_suite("fork")) {
  Postgres& server = Postgres::shared();
  std::string url;
  SUBCASE("directly") { url = server.new_store(); }
  SUBCASE("through PgBouncer") { url = server.pooled_url(server.new_schema()); }
  const auto store = open_postgres(url, Opening::create, {.lock = 5s});
  const std::string large(400000, 'q');  // more than a socket holds
  const auto work = [&] {
    count_up(*store);
    store->write()->commit({.additions = {{"hot", Sum(1)}}, .queued = {large}});
    store->take_turn_at_queue(Duration(0));
  };
  const pid_t child = fork();
  while (child == 0) {
    if (error_of(work) != "no error") _exit(1);
  }
  for (int round = 0; round < 20; ++round) {
    std::this_thread::sleep_for(round * 700us);
    kill(child, SIGSTOP);
    int status = 0;
    waitpid(child, &status, WUNTRACED);
    CHECK(WIFSTOPPED(status));
    CHECK(error_of(work) == "no error");
    kill(child, SIGCONT);
  }
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

TEST_CASE("until a commit is replicated it locks nothing, and nobody is answered from it") {
  Postgres server;
  const std::string url = server.new_store();
  const auto store = open(url, Opening::create);
  const auto await_waiters = [&](int count) {
    while (server.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'") !=
           std::to_string(count)) {
    }
  };
  server.stop();
  server.start({"synchronous_standby_names=absent"});
  const auto add = [&] { store->write()->commit({.additions = {{"hot", Sum(1)}}}); };
  const std::vector<std::function<void()>> calls{
      add,
      add,
      [&] {
        const auto reader = store->read();
        CHECK(reader->get("hot") == "2");
        reader->confirm();
      },
      [&] { store->write()->commit({}); },
      [&] {
        store->write()->commit({.entries = {{0, "line"}}});
      },
  };
  std::vector<std::thread> callers;
  for (const auto& call : calls) {
    callers.emplace_back([&] { CHECK_CONTAINS(error_of(call), "did not confirm a commit"); });
    await_waiters(static_cast<int>(callers.size()));
  }
  CHECK(scanned(*store->read(), {}).empty());
  server.sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
  for (std::thread& caller : callers) caller.join();
}

TEST_CASE("a crash keeps what was acknowledged, and what it loses is not believed afterwards") {
  Postgres server;
  const std::string schema = server.new_schema();
  const auto store = open(server.url(schema), Opening::create);
  server.stop();
  server.start({"wal_writer_delay=10s", "synchronous_commit=off", "autovacuum=off"});
  std::atomic<int> acknowledged = 0;
  std::thread writer([&] {
    error_of([&] {
      while (store->write()->commit({.additions = {{"n", Sum(1)}}, .queued = {"v"}}))
        ++acknowledged;
    });
  });
  while (acknowledged < 20) std::this_thread::yield();
  server.crash();
  writer.join();
  server.start();
  const int kept = std::stoi(store->read()->get("n").value());
  CHECK((kept == acknowledged || kept == acknowledged + 1));
  CHECK(std::ssize(store->read()->range(kQueuePrefix, "~r", SIZE_MAX)) == kept);

  // A crash cannot be timed to fall between a commit and its barrier, so the server's files go
  // back.
  server.stop();
  server.put_aside();
  server.start();
  store->write()->commit({.rows = {{"k", "lost"}}, .queued = {"lost"}});
  const auto by_row = store->write();
  CHECK(by_row->get("k") == "lost");
  const auto by_queue = store->write();
  const Row lost = by_queue->range(kQueuePrefix, "~r", SIZE_MAX).back();
  const auto reader = store->read();
  CHECK(reader->get("k") == "lost");
  server.crash();
  server.go_back();
  server.start();
  store->write()->commit({.queued = {"another"}});
  CHECK(store->read()->get(lost.key) == "another");
  CHECK_FALSE(by_row->commit({}));
  CHECK_FALSE(by_queue->commit({.rows = {{lost.key, {}}}, .entries = {{0, lost.value}}}));
  CHECK_CONTAINS(error_of([&] { reader->confirm(); }), "failed");
  CHECK(scanned(*store->read(), {}).empty());
}

TEST_CASE("open connections leave a server that is fenced, for one that is not") {
  Postgres old;
  Postgres& successor = Postgres::shared();
  const std::string schema = successor.new_schema();
  old.sql("CREATE SCHEMA " + schema + " AUTHORIZATION keeper");
  put_row(*open(successor.url(schema), Opening::create), "server", "successor");
  put_row(*open(old.url(schema), Opening::create), "server", "old");

  for (const std::string whom : {"SYSTEM", "DATABASE postgres", "ROLE keeper"}) {
    const auto alter = [&](const std::string& how, std::string_view shown) {
      old.sql(fmt::format("ALTER {} {}", whom, how),
              "public%20-cdefault_transaction_read_only%3Doff");
      old.sql("SELECT pg_reload_conf()");
      while (old.sql("SHOW default_transaction_read_only", schema, "keeper") != shown) {
      }
    };
    const auto alone = open(old.url(schema), Opening::existing);
    const auto either = open(old.url(schema) + "&host=" + old.folder() + "," + successor.folder(),
                             Opening::existing);
    CHECK(either->read()->get("server") == "old");
    alter("SET default_transaction_read_only = on", "on");
    CHECK_CONTAINS(error_of([&] { put_row(*alone, "k", "v"); }), "read-only");
    CHECK_CONTAINS(error_of([&] { alone->write()->commit({}); }), "read-only");
    put_row(*either, "k", whom);
    CHECK(either->read()->get("server") == "successor");
    CHECK(either->read()->get("k") == whom);
    const auto looker = open(old.url(schema) + "&target_session_attrs=any", Opening::existing);
    CHECK_CONTAINS(error_of([&] { put_row(*looker, "k", "v"); }), "read-only");
    CHECK_FALSE(looker->read()->get("k"));
    alter("RESET default_transaction_read_only", "off");
  }
}

TEST_CASE("a server with fsync off is opened, and is written to only once it is trusted") {
  Postgres server;
  server.stop();
  server.start({"fsync=off"});
  const auto store = open(server.new_store(), Opening::create);
  CHECK(store->write()->commit({}));
  CHECK_CONTAINS(error_of([&] { count_up(*store); }), "fsync off");
  store->trust_storage();
  count_up(*store);
  CHECK(store->read()->get("n") == "1");
}

TEST_CASE("a job that always loses fails alone, and its batch's other jobs are stored") {
  const std::string url = Postgres::shared().new_store();
  const auto store = open(url, Opening::create);
  const auto rival = open(url, Opening::existing);
  Committer committer(*store);
  std::atomic<int> done = 0;
  std::atomic<bool> is_crowded = false;
  std::vector<std::thread> threads;
  threads.reserve(13);
  for (int i = 0; i < 12; ++i) {
    threads.emplace_back([&, i] {
      committer.run([&](Draft& draft) {
        while (!is_crowded) std::this_thread::sleep_for(1ms);
        draft.put("job " + std::to_string(i), "done");
      });
      ++done;
    });
  }
  std::this_thread::sleep_for(50ms);
  threads.emplace_back([&] {
    std::this_thread::sleep_for(50ms);
    is_crowded = true;
  });
  int runs = 0;
  int runs_before_the_rest = 0;
  CHECK_CONTAINS(error_of([&] {
                   committer.run([&](Draft& draft) {
                     draft.put("loser", draft.get("contended").value_or(""));
                     put_row(*rival, "contended", std::to_string(++runs));
                     if (done < 12) runs_before_the_rest = runs;
                   });
                 }),
                 "other writers changed the same rows first");
  for (std::thread& thread : threads) thread.join();
  CHECK(runs_before_the_rest < runs / 2);
  CHECK(store->read()->range("job", "k", 99).size() == 12);
  CHECK_FALSE(store->read()->get("loser"));
}

}  // namespace wg::store
