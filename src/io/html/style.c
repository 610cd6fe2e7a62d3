/* The report's style sheet. `--c` is the colour of whatever place or curve an element is in. */
#include "io/html/page.h"

/* Okabe and Ito's colours, which every common kind of colour blindness tells apart. Some are
 * lightened for a dark page. */
static const char colours[] =
    ":root{color-scheme:light dark;--page:#f6f7f9;--card:#fff;--ink:#1a1f26;--soft:#5b6572;"
    "--rule:#e1e5ea;--lane:#a3acb8;--alert:#b03d00;"
    "--c0:#0072b2;--c1:#e69f00;--c2:#009e73;--c3:#cc79a7;--c4:#56b4e9;--c5:#d55e00}\n"
    "@media (prefers-color-scheme:dark){:root{--page:#111418;--card:#1a1f26;--ink:#e7eaee;"
    "--soft:#9ba5b2;--rule:#2e353f;--lane:#606b79;--alert:#ff9a5c;--c0:#2f8fd6;--c4:#a5dcf7}}\n"
    ".c0{--c:var(--c0)}.c1{--c:var(--c1)}.c2{--c:var(--c2)}.c3{--c:var(--c3)}.c4{--c:var(--c4)}\n"
    ".c5,.validation{--c:var(--c5)}.training{--c:var(--ink)}.plain{--c:var(--lane)}\n";

static const char text[] =
    "*{box-sizing:border-box}\n"
    "body{max-width:75rem;margin:0 auto;padding:1.5rem 1rem 3rem;background:var(--page);"
    "color:var(--ink);font:15px/1.45 system-ui,sans-serif;overflow-wrap:anywhere;"
    "font-variant-numeric:tabular-nums}\n"
    "h1,h2,h3,p,figure,dl,dd{margin:0}h1{font-size:1.75rem}h2{font-size:1.2rem}h3{font-size:1rem}\n"
    "section{margin-top:2.2rem}section>p{margin:.2rem 0 .7rem}\n"
    "header p,h2+p,small,dt{color:var(--soft)}small{font-size:.75rem;font-weight:400}\n"
    "mark{padding:0 .4em;border:1px solid var(--lane);border-radius:1em;background:none;"
    "color:var(--soft);font-size:.7rem;font-weight:400;white-space:nowrap;vertical-align:.1em}\n"
    "mark.chosen{border-color:var(--ink);background:var(--ink);color:var(--card)}\n"
    ".place::before{content:'';display:inline-block;width:.65em;height:.65em;margin-right:.35em;"
    "border-radius:50%;background:var(--c);print-color-adjust:exact}\n"
    "figcaption>span,.key>span,.once>span{display:inline-block;margin-right:.8em;font-size:.85rem}"
    "\n"
    ".alert{color:var(--alert)}\n";

static const char boxes[] =
    ".card,.tiles>div,.sheet,#verdict{border:1px solid var(--rule);border-radius:8px;"
    "background:var(--card)}\n"
    ".card,.tiles>div,#verdict{padding:.8rem 1rem;break-inside:avoid}\n"
    "#verdict{margin-top:1rem;border-left:4px solid var(--ink)}\n"
    ".verdict{margin:0;font-size:1.15rem;font-weight:600}ul{margin:.5rem 0 0;padding-left:1.2rem}\n"
    ".cards,.tiles{display:grid;gap:.7rem}\n"
    ".cards{grid-template-columns:repeat(auto-fit,minmax(min(24rem,100%),1fr))}\n"
    ".tiles{grid-template-columns:repeat(auto-fit,minmax(9.5rem,1fr))}\n"
    "dt{font-size:.85rem}dd b{display:block}dd b,.step{font-size:1.35rem;font-weight:600}\n"
    ".step{margin:.3rem 0}.step "
    "span{float:right;font-size:.85rem;font-weight:400;line-height:2.2rem}\n"
    ".once{margin-top:.4rem;padding-top:.4rem;border-top:1px solid var(--rule)}\n";

static const char tables[] =
    "table{width:100%;border-spacing:0;font-size:.85rem}\n"
    "th,td{padding:5px "
    "8px;line-height:20px;text-align:left;vertical-align:top;white-space:nowrap}\n"
    ".n{text-align:right}.name{min-width:9.5rem;white-space:normal}.wide{width:100%}\n"
    "#ops .name,#transfers .name{min-width:45vw}.gauge{width:14%}\n"
    ".why{min-width:9rem;white-space:normal}.parts td:last-child{min-width:8rem}\n"
    ".parts th{padding:2px 0;font-weight:400}.parts td{padding:2px 0 2px 8px}\n"
    ".sheet{max-height:min(42rem,80vh);overflow:auto;scroll-padding-top:6rem}\n"
    "thead th{position:sticky;top:0;z-index:1;border-bottom:1px solid var(--rule);"
    "background:var(--card)}\n"
    ".sheet tbody tr:hover,tr:target{background:var(--rule)}\n"
    ".crossing{margin-top:4px;padding:0 6px;border:1px dashed var(--lane);border-radius:4px;"
    "width:fit-content;font-size:.8rem}\n"
    "#classes table{width:auto}.right{--c:var(--c2)}.wrong{--c:var(--c5)}\n"
    "td.cell{position:relative;min-width:3rem;text-align:center}.cell span{position:relative}\n"
    ".cell svg{position:absolute;inset:0;width:100%;height:100%}.cell rect{stroke:none}\n"
    "@media (max-width:44rem){.extra{display:none}th small{display:block}}\n"
    "@media (min-width:44rem){#ops .name,#transfers .name{min-width:0;white-space:nowrap}}\n"
    "@media print{.sheet{max-height:none}}\n";

static const char drawings[] =
    "circle,rect,.strip path,.cross{fill:var(--c)}circle,rect,line{stroke:var(--c)}\n"
    ".bar{width:100%;height:10px;overflow:visible}.bar.predicted rect{fill-opacity:.15}\n"
    ".chart{display:block;width:calc(100% - 4.4rem);height:11rem;margin:1.2rem 1rem 2.3rem 3.4rem;"
    "overflow:visible}#sweep .chart{height:19rem}\n"
    ".chart line,.chart circle{stroke-width:2}.chart line.measured{stroke-linecap:round}\n"
    "line.predicted{stroke-dasharray:5 4}circle.predicted{fill:var(--card)}\n"
    ".chart .axes line{stroke:var(--rule);stroke-width:1}\n"
    "text{fill:var(--soft);font-size:11px;text-anchor:middle}text.y{text-anchor:end}\n"
    ".cross{font-size:18px}.training .cross{font-size:24px}\n"
    ".strip{display:block;width:100%;height:6rem;shape-rendering:crispEdges}\n"
    "td.lanes{position:relative}.lanes svg{position:absolute;inset:0;width:100%;height:100%}\n"
    ".lanes path,.lanes line{fill:none;stroke:var(--lane);stroke-width:1.5}\n";

void bt_html_style(FILE *stream) {
    fprintf(stream, "<style>\n%s%s%s%s%s</style>\n", colours, text, boxes, tables, drawings);
}
