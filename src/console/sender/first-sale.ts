export const SALES_QUEUE = 'sales-event-queue';
export const FIRST_SALE = '{"sale":{"itemName":"Printer","price":"110.10"}}';
