/** Return a function that runs async jobs in FIFO order, at most `maxConcurrency` at once. */
export function createLimiter(maxConcurrency) {
  const queue = [];
  let runningCount = 0;
  return async (job) => {
    if (runningCount < maxConcurrency) runningCount += 1;
    else await new Promise((resolve) => queue.push(resolve));
    try {
      return await job();
    } finally {
      if (queue.length) queue.shift()();
      else runningCount -= 1;
    }
  };
}
