// Order numbers over the Redis protocol, with node-redis (npm install redis).
//     bizid series add order 'SO{shop:7}{yyyyMMdd}{seq:5}' && bizid serve
//     node examples/order.js
const {createClient} = require("redis");

async function main() {
  const bizid = createClient({
    url: process.env.BIZID_REDIS_URL ?? "redis://127.0.0.1:6420",
    password: process.env.BIZID_TOKEN,
  });
  await bizid.connect();
  try {
    console.log(await bizid.sendCommand(["BIZID.NEXT", "order", "shop=DGDA010"]));
    const batch = await bizid.sendCommand(["BIZID.NEXT", "order", "shop=DGDA010", "COUNT", "2"]);
    console.log(batch.join("\n"));
    // Code that uses the INCR recipe works as it is.
    console.log(await bizid.incr("order_id_seed:20240520"));
  } finally {
    await bizid.quit();
  }
}

main();
