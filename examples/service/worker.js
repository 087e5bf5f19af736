// Decoding and encoding a PNG would hold the server's event loop, so requests run in workers.
import { parentPort } from 'node:worker_threads';
import * as cl from 'opencl-napi';
import { BadPicture, findEdges, started } from './edges.js';

parentPort.on('message', async ({ id, png }) => {
  if (!png) {
    await cl.cache.flush();
    parentPort.close();
    return;
  }
  try {
    parentPort.postMessage({ id, status: 200, body: await findEdges(Buffer.from(png)) });
  } catch (error) {
    parentPort.postMessage({
      id,
      status: error instanceof BadPicture ? 400 : 500,
      body: error.message,
    });
  }
});
parentPort.postMessage(started);
