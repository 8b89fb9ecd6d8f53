# Ruby's fibers in 32 threads: generators, blocking calls, timeouts, signals, an overflow and a fork.
require 'timeout'

def descend(depth) = descend(depth + 1) + 1

def echoes_through_a_pipe
  reader, writer = IO.pipe
  sender = Thread.new { 20.times { |i| writer.puts(i) || sleep(0.001) } }
  lines = Enumerator.new { |out| loop { out << reader.gets.to_i } }
  Array.new(20) { lines.next } == (0...20).to_a
ensure
  sender.join
  [reader, writer].each(&:close)
end

def switches
  fibers = Array.new(20) do |id|
    Fiber.new do
      50.times do |i|
        sleep(0.001) if (i % 25).zero?
        Fiber.yield(id)
      end
    end
  end
  Array.new(50) { fibers.each_with_index.count { |fiber, id| fiber.resume == id } }.sum
end

def raises?(error, &body)
  Fiber.new(&body).resume
  false
rescue error
  true
end

signals = Queue.new
trap('USR1') { signals << 1 }

results = Array.new(32) do
  Thread.new do
    [switches, echoes_through_a_pipe ? 1 : 0,
     raises?(Timeout::Error) { Timeout.timeout(0.01) { sleep } } ? 1 : 0,
     raises?(SystemStackError) { descend(0) } ? 1 : 0]
  end
end
taken = Array.new(10) { Fiber.new { Process.kill('USR1', Process.pid) && signals.pop }.resume }.sum
totals = results.map(&:value).transpose.map(&:sum)
Process.wait(fork { exit!(Thread.new { switches }.value == 1000) })
puts format('%d switches, %d pipes, %d timeouts, %d overflows, %d signals, child %d',
            *totals, taken, $?.exitstatus)
