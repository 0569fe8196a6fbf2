// What outlasts a reload. `storage` is "localStorage", which all tabs share, or "sessionStorage", which is one tab's.
export class Memory {
  constructor(storage, name) {
    Object.assign(this, { storage, name });
    this.kept = this.read();
  }

  read() {
    try {
      return JSON.parse(window[this.storage].getItem(this.name)) ?? {};
    } catch {
      return {};
    }
  }

  keep(kept) {
    this.kept = kept;
    try {
      window[this.storage].setItem(this.name, JSON.stringify(kept));
    } catch {
      // A browser may refuse storage to an embedded page. The conversation then lasts until a reload.
    }
  }
}
