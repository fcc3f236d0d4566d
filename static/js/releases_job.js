// Follows an import or a build, and moves on to whatever comes after it.
import { $ } from "./dom.js";

async function follow() {
  const job = await fetch($("#stage").dataset.url).then((reply) => reply.json()).catch(() => null);
  if (job && !job.busy) return location.reload();
  $("#stage").textContent = job ? job.stage || "Waiting for a worker" : "The server does not answer. Still trying…";
  if (job?.percent == null) $("progress").removeAttribute("value");
  else $("progress").value = job.percent;
  setTimeout(follow, 600);
}

follow();
